//! The backends of an x86-64 binary.

use keyshare_prover::verify::Contract;
use keyshare_prover::x86::X86;
use keyshare_prover::x86::register::{RBP, RBX, RSI, VECTORS};

use super::{Backend, Method, Routine};
use crate::contracts::lanes::Lanes;
use crate::contracts::{curve, field, inversion, lanes, scalar};
use crate::methods::lanes::carry_by_carry;
use crate::methods::{divsteps, element_by_element, montgomery, straight};

pub(crate) fn x86_64() -> Vec<Backend<X86>> {
    let backend = |name, number, lanes, parts: Vec<Vec<_>>| Backend {
        name,
        number,
        lanes,
        routines: parts.into_iter().flatten().collect(),
    };
    let avx2 = in_lanes("x86_64::avx2", Lanes::OF_AVX2, |proof| {
        carry_by_carry(proof, Lanes::OF_AVX2, VECTORS, 1)
    });
    let ifma = in_lanes("x86_64::ifma", Lanes::OF_IFMA, |proof| {
        carry_by_carry(proof, Lanes::OF_IFMA, VECTORS, 5)
    });
    vec![
        backend("x86-64-adx", 1, None, vec![shared(), serial("x86_64::adx")]),
        backend(
            "x86-64-ifma",
            4,
            Some(Lanes::OF_IFMA),
            vec![shared(), serial("x86_64::adx"), ifma],
        ),
        backend(
            "x86-64-avx2",
            3,
            Some(Lanes::OF_AVX2),
            vec![shared(), serial("x86_64::adx"), avx2],
        ),
        backend("x86-64", 2, None, vec![shared(), serial("x86_64::baseline")]),
        backend("portable", 0, None, Vec::new()),
    ]
}

fn shared() -> Vec<Routine<X86>> {
    const DIVSTEPS: divsteps::Registers = divsteps::Registers {
        zeta: RSI,
        packed: [8, 9],
        low_words: [10, 11],
        matrix: [12, 13, 14, 15],
        counter: RBP,
        multiples: [RBX, RBP],
    };
    routines(
        "x86_64::shared",
        [
            (inversion::divsteps(), |proof| divsteps::prove(proof, &DIVSTEPS)),
            (field::sum(), straight),
            (field::difference(), straight),
            (field::canonical(), straight),
            (field::reduce_signed(), straight),
            (scalar::scalar_sum(), straight),
        ],
    )
}

fn serial(module: &'static str) -> Vec<Routine<X86>> {
    routines(
        module,
        [
            (field::mul(), straight),
            (field::square_in_place(), straight),
            (scalar::scalar_mul(), montgomery),
            (curve::lookup(), straight),
            (curve::ladder_step(), element_by_element),
            (curve::double(), element_by_element),
            (curve::add(), element_by_element),
            (curve::add_affine(), element_by_element),
        ],
    )
}

fn in_lanes(module: &'static str, lanes: Lanes, by_carries: Method<X86>) -> Vec<Routine<X86>> {
    let list = [
        (lanes.spread(), straight as Method<X86>),
        (lanes.gather(), straight),
        (lanes.ladder_step(), by_carries),
        (lanes.double(), by_carries),
        (lanes.add(), by_carries),
    ];
    routines(module, list)
        .into_iter()
        .chain(routines("x86_64::vector", [(lanes::pick(), straight)]))
        .collect()
}

fn routines<const N: usize>(
    module: &'static str,
    list: [(Contract, Method<X86>); N],
) -> Vec<Routine<X86>> {
    list.into_iter().map(|(contract, method)| Routine { module, contract, method }).collect()
}

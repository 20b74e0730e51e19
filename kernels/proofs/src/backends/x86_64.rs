//! The backends of an x86-64 binary.

use keyshare_prover::verify::Contract;
use keyshare_prover::x86::X86;
use keyshare_prover::x86::register::{RBP, RBX, RSI, VECTORS};

use super::{Backend, Method, Routine};
use crate::contracts::{curve, field, inversion, lanes, scalar};
use crate::methods::lanes::carry_by_carry;
use crate::methods::{divsteps, element_by_element, montgomery, straight};

pub(crate) fn x86_64() -> Vec<Backend<X86>> {
    let backend = |name, number, parts: Vec<Vec<_>>| Backend {
        name,
        number,
        routines: parts.into_iter().flatten().collect(),
    };
    vec![
        backend("x86-64-adx", 1, vec![shared(), serial("x86_64::adx")]),
        backend("x86-64-avx2", 3, vec![shared(), serial("x86_64::adx"), in_lanes()]),
        backend("x86-64", 2, vec![shared(), serial("x86_64::baseline")]),
        backend("portable", 0, Vec::new()),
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

fn in_lanes() -> Vec<Routine<X86>> {
    let by_carries: Method<X86> = |proof| carry_by_carry(proof, VECTORS);
    routines(
        "x86_64::avx2",
        [
            (lanes::spread(), straight),
            (lanes::gather(), straight),
            (lanes::pick(), straight),
            (lanes::ladder_step(), by_carries),
            (lanes::double(), by_carries),
            (lanes::add(), by_carries),
        ],
    )
}

fn routines<const N: usize>(
    module: &'static str,
    list: [(Contract, Method<X86>); N],
) -> Vec<Routine<X86>> {
    list.into_iter().map(|(contract, method)| Routine { module, contract, method }).collect()
}

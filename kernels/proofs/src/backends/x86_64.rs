//! The backends of an x86-64 binary.

use keyshare_prover::verify::Contract;
use keyshare_prover::x86::X86;
use keyshare_prover::x86::register::{RBP, RBX, RSI};

use super::{Backend, Method, Routine};
use crate::contracts::{curve, field, inversion, scalar};
use crate::methods::{divsteps, element_by_element, montgomery, straight};

pub(crate) fn x86_64() -> Vec<Backend<X86>> {
    const DIVSTEPS: divsteps::Registers = divsteps::Registers {
        zeta: RSI,
        packed: [8, 9],
        low_words: [10, 11],
        matrix: [12, 13, 14, 15],
        counter: RBP,
        multiples: [RBX, RBP],
    };
    let adx: [(Contract, Method<X86>); 14] = [
        (inversion::divsteps(), |proof| divsteps::prove(proof, &DIVSTEPS)),
        (field::sum(), straight),
        (field::difference(), straight),
        (field::mul(), straight),
        (field::square_in_place(), straight),
        (field::canonical(), straight),
        (field::reduce_signed(), straight),
        (scalar::scalar_sum(), straight),
        (scalar::scalar_mul(), montgomery),
        (curve::lookup(), straight),
        (curve::ladder_step(), element_by_element),
        (curve::double(), element_by_element),
        (curve::add(), element_by_element),
        (curve::add_affine(), element_by_element),
    ];
    let routines = adx
        .into_iter()
        .map(|(contract, method)| Routine { module: "x86_64::adx", contract, method })
        .collect();
    vec![
        Backend { name: "x86-64-adx", number: 1, routines },
        Backend { name: "portable", number: 0, routines: Vec::new() },
    ]
}

//! The backends of an Arm64 binary.

use keyshare_prover::arm64::Arm64;
use keyshare_prover::verify::Contract;

use super::{Backend, Method, Routine};
use crate::contracts::{curve, field, inversion, scalar};
use crate::methods::{divsteps, element_by_element, karatsuba, montgomery, straight};

const DIVSTEPS: divsteps::Registers = divsteps::Registers {
    zeta: 1,
    packed: [8, 9],
    low_words: [10, 11],
    matrix: [12, 13, 14, 15],
    counter: 2,
    multiples: [16, 17],
};

const KARATSUBA: karatsuba::Registers = karatsuba::Registers {
    factors: [[3, 4, 5, 6], [25, 26, 27, 28]],
    distances: [21, 22, 23, 24],
    signs: [19, 20],
    product: [10, 11, 12, 13, 14, 15, 16, 17],
    next: 7,
};

pub(crate) fn arm64() -> Vec<Backend<Arm64>> {
    let schoolbook = routines("arm64::schoolbook", element_by_element);
    let karatsuba = routines("arm64::karatsuba", |proof| karatsuba::prove(proof, &KARATSUBA));
    vec![
        Backend { name: "arm64-schoolbook", number: 1, lanes: None, routines: schoolbook },
        Backend { name: "arm64-karatsuba", number: 2, lanes: None, routines: karatsuba },
        Backend { name: "portable", number: 0, lanes: None, routines: Vec::new() },
    ]
}

/// The shared routines, and those of `module`, which multiply.
fn routines(module: &'static str, method: Method<Arm64>) -> Vec<Routine<Arm64>> {
    let shared: [(Contract, Method<Arm64>); 8] = [
        (inversion::divsteps(), |proof| divsteps::prove(proof, &DIVSTEPS)),
        (field::sum(), straight),
        (field::difference(), straight),
        (field::canonical(), straight),
        (field::reduce_signed(), straight),
        (scalar::scalar_sum(), straight),
        (scalar::scalar_mul(), montgomery),
        (curve::lookup(), straight),
    ];
    let own = [
        field::mul(),
        field::square_in_place(),
        curve::ladder_step(),
        curve::double(),
        curve::add(),
        curve::add_affine(),
    ];
    let shared = shared.map(|(contract, method)| Routine { module: "arm64", contract, method });
    shared.into_iter().chain(own.map(|contract| Routine { module, contract, method })).collect()
}

//! Lists the assembly routines of the Arm64 backends, each with its pre- and postconditions and the
//! function that guides its proof.

use keyshare_prover::arm64::Arm64;
use keyshare_prover::machine::Cpu;

use super::{Backend, Method, Platform, arithmetic};
use crate::methods::{divsteps, element_by_element, karatsuba};

const PLATFORM: Platform = Platform {
    name: "arm64",
    module: "arm64",
    more_registers: &[],
    leave: "leave_on_this_system",
    guard_routines: &["set_dit", "leave_guard"],
};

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
    let backend = |name, number, routines| Backend {
        name,
        number,
        platform: &PLATFORM,
        cpu: Cpu::default(),
        lanes: None,
        routines,
        lattice: Vec::new(),
    };
    let routines = |module, method: Method<Arm64>| {
        let inversion: Method<Arm64> = |proof| divsteps::prove(proof, &DIVSTEPS);
        arithmetic([module, "arm64", "arm64"], [method, method, inversion])
    };
    let karatsuba = routines("arm64::karatsuba", |proof| karatsuba::prove(proof, &KARATSUBA));
    vec![
        backend("arm64-schoolbook", 1, routines("arm64::schoolbook", element_by_element)),
        backend("arm64-karatsuba", 2, karatsuba),
        backend("portable", 0, Vec::new()),
    ]
}

//! Lists the assembly routines of the x86-64 backends, each with its pre- and postconditions and
//! the function that guides its proof.

use keyshare_prover::machine::Cpu;
use keyshare_prover::x86::X86;
use keyshare_prover::x86::features::{
    self, AVX, AVX2, AVX512F, AVX512IFMA, AVX512VL, BMI2, POPCNT,
};
use keyshare_prover::x86::register::{RBP, RBX, RSI, VECTORS};

use super::{Backend, LatticeRoutine, Method, Platform, Routine, arithmetic, routines};
use crate::contracts::lanes::Lanes;
use crate::contracts::{curve, keccak, lanes};
use crate::methods::lanes::carry_by_carry;
use crate::methods::{divsteps, element_by_element, first_elements, no_cuts};

const ADX: &str = "x86_64::adx";
const IFMA: &str = "x86_64::ifma";

const NEEDS_OF_ADX: &[&[&str]] = &[BMI2, features::ADX, AVX2, POPCNT];
const NEEDS_OF_AVX512: &[&[&str]] = &[BMI2, features::ADX, AVX2, POPCNT, AVX512F, AVX512VL];
const NEEDS_OF_IFMA: &[&[&str]] =
    &[BMI2, features::ADX, AVX2, POPCNT, AVX512F, AVX512VL, AVX512IFMA];

const PLATFORM: Platform = Platform {
    name: "x86-64",
    module: "x86_64",
    more_registers: &[&[AVX], &[AVX2, AVX512F]],
    leave: "routines::leave_guard",
    guard_routines: &["leave_guard"],
};

const DIVSTEPS: divsteps::Registers = divsteps::Registers {
    zeta: RSI,
    packed: [8, 9],
    low_words: [10, 11],
    matrix: [12, 13, 14, 15],
    counter: RBP,
    multiples: [RBX, RBP],
};

pub(crate) fn x86_64() -> Vec<Backend<X86>> {
    let backend = |name, number, needs: &[&[&'static str]], lanes, parts: Vec<Vec<_>>| Backend {
        name,
        number,
        platform: &PLATFORM,
        cpu: Cpu::with(needs.concat()),
        lanes,
        routines: parts.into_iter().flatten().collect(),
        lattice: match needs {
            _ if needs.contains(&AVX512VL) => LatticeRoutine::all_with(keccak::on_avx512()),
            _ if needs.contains(&AVX2) => LatticeRoutine::all_with(keccak::on_avx2()),
            _ => Vec::new(),
        },
    };
    let avx2 = || {
        in_lanes("x86_64::avx2", Lanes::OF_AVX2, |proof| {
            carry_by_carry(proof, Lanes::OF_AVX2, VECTORS, 1)
        })
    };
    let pick = routines(IFMA, [(lanes::pick(), no_cuts as Method<X86>)]);
    let ifma =
        in_lanes(IFMA, Lanes::OF_IFMA, |proof| carry_by_carry(proof, Lanes::OF_IFMA, VECTORS, 5));
    let mut verification_on_avx2 = avx2();
    verification_on_avx2.retain(|routine| {
        ["gather", "double_in_lanes", "add_in_lanes"].contains(&routine.contract.name)
    });
    let adx = || [serial(ADX), vec![add_and_look_up()]].into_iter().flatten().collect();
    vec![
        backend("x86-64-adx", 1, NEEDS_OF_ADX, None, vec![adx()]),
        backend(
            "x86-64-ifma",
            4,
            NEEDS_OF_IFMA,
            Some(Lanes::OF_IFMA),
            vec![serial(ADX), ifma, pick],
        ),
        backend("x86-64-avx2", 3, NEEDS_OF_ADX, Some(Lanes::OF_AVX2), vec![adx(), avx2()]),
        backend("x86-64-adx-avx2", 5, NEEDS_OF_ADX, None, vec![adx(), verification_on_avx2]),
        backend("x86-64-adx-avx512", 6, NEEDS_OF_AVX512, None, vec![adx()]),
        backend("x86-64", 2, &[], None, vec![serial("x86_64::baseline")]),
        backend("portable", 0, &[], None, Vec::new()),
    ]
}

fn serial(module: &'static str) -> Vec<Routine<X86>> {
    let inversion: Method<X86> = |proof| divsteps::prove(proof, &DIVSTEPS);
    arithmetic([module, module, "x86_64::shared"], [no_cuts, element_by_element, inversion])
}

fn add_and_look_up() -> Routine<X86> {
    const OPERATIONS_OF_THE_SUM: usize = 13;
    Routine {
        module: ADX,
        contract: curve::lookup_beside_add(),
        method: no_cuts,
        also: Some((curve::add_beside_lookup(), |proof| {
            first_elements(proof, OPERATIONS_OF_THE_SUM)
        })),
    }
}

fn in_lanes(module: &'static str, lanes: Lanes, by_carries: Method<X86>) -> Vec<Routine<X86>> {
    let list = [
        (lanes.spread(), no_cuts as Method<X86>),
        (lanes.gather(), no_cuts),
        (lanes.ladder_step(), by_carries),
        (lanes.double(), by_carries),
        (lanes.add(), by_carries),
    ];
    routines(module, list)
}

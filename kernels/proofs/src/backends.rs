//! The backends, and the assembly routines of each.

use keyshare_prover::machine::{Binary, Function, Isa, Program};
use keyshare_prover::verify::{self, Contract, Proof};
use keyshare_prover::x86::X86;
use keyshare_prover::x86::register::{RBP, RBX, RSI};
use miette::Result;

use crate::contracts::{curve, field, inversion, scalar};
use crate::methods::{divsteps, element_by_element, montgomery, straight};

const BACKENDS: &str = "keyshare_kernels::backend::";

pub(crate) struct Backend<I: Isa> {
    pub(crate) name: &'static str,
    /// Its `Kind` in the kernels.
    pub(crate) number: u8,
    /// Its module under `backend`.
    pub(crate) module: &'static str,
    pub(crate) routines: Vec<Routine<I>>,
}

pub(crate) struct Routine<I: Isa> {
    pub(crate) contract: Contract,
    method: Method<I>,
}

type Method<I> = fn(&mut Proof<I>) -> Result<()>;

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
    let routines = adx.into_iter().map(|(contract, method)| Routine { contract, method }).collect();
    vec![
        Backend { name: "x86-64-adx", number: 1, module: "adx", routines },
        Backend { name: "portable", number: 0, module: "portable", routines: Vec::new() },
    ]
}

impl<I: Isa> Backend<I> {
    pub(crate) fn function<'a>(
        &self,
        binary: &'a Binary,
        routine: &Routine<I>,
    ) -> Result<&'a Function> {
        binary.function(&self.symbol(routine))
    }

    pub(crate) fn prove(&self, program: &Program<I>, routine: &Routine<I>) -> Result<()> {
        verify::prove(
            program,
            self.function(program.binary, routine)?,
            &routine.contract,
            routine.method,
        )
    }

    pub(crate) fn symbol(&self, routine: &Routine<I>) -> String {
        format!("{BACKENDS}{}::routines::{}", self.module, routine.contract.name)
    }
}

/// The module of the backend whose arithmetic a function is, if any.
pub(crate) fn module_of(function: &Function) -> Option<&str> {
    let path = function.name.trim_start_matches('<').strip_prefix(BACKENDS)?;
    let (module, rest) = path.split_once("::")?;
    (module.starts_with(char::is_lowercase)
        && (rest.starts_with("routines::") || !rest.contains("::detect")))
    .then_some(module)
}

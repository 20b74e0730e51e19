//! The list of backends to prove, with the CPU features and the assembly routines of each.

mod arm64;
mod lattice;
mod platform;
mod x86_64;

use std::collections::BTreeSet;

use keyshare_prover::machine::{Binary, Cpu, Function, Isa, Program};
use keyshare_prover::verify::secrecy::Trace;
use keyshare_prover::verify::{self, Contract, Proof};
use miette::{Result, ensure};

pub(crate) use arm64::arm64;
pub(crate) use lattice::LatticeRoutine;
pub(crate) use platform::Platform;
pub(crate) use x86_64::x86_64;

use crate::contracts::lanes::Lanes;
use crate::contracts::{curve, field, inversion, scalar};
use crate::methods::{montgomery, no_cuts};

pub(crate) const BACKENDS: &str = "keyshare_kernels::backend::";

pub(crate) struct Backend<I: Isa> {
    pub(crate) name: &'static str,
    /// The discriminant of this backend's `Kind` in `keyshare-kernels`.
    pub(crate) number: u8,
    pub(crate) platform: &'static Platform,
    /// The CPU features that the backend needs. Its code may use no others, and CPU detection must
    /// demand them all.
    pub(crate) cpu: Cpu,
    /// How the backend's Montgomery ladder lays out field elements in vector lanes, or `None` if
    /// the ladder is scalar code. A backend that has the table lookup `pick` also uses this layout
    /// when it multiplies the base point.
    pub(crate) lanes: Option<Lanes>,
    /// The backend's assembly routines for X25519 and Ed25519.
    pub(crate) routines: Vec<Routine<I>>,
    /// The backend's assembly routines for ML-KEM. This is empty if the backend runs ML-KEM in
    /// portable Rust.
    pub(crate) lattice: Vec<LatticeRoutine>,
}

pub(crate) struct Routine<I: Isa> {
    /// The path, under the kernels' `backend` module, of the module that defines the routine.
    /// Several backends may share a routine.
    pub(crate) module: &'static str,
    pub(crate) contract: Contract,
    method: Method<I>,
    /// A second set of pre- and postconditions that is proved of the same routine, with the
    /// function that guides that proof.
    also: Option<(Contract, Method<I>)>,
}

/// A function that guides the proof of an assembly routine. It chooses where to cut the proof into
/// pieces, and which invariant holds at each cut.
type Method<I> = fn(&mut Proof<I>) -> Result<()>;

impl<I: Isa> Backend<I> {
    pub(crate) fn function<'a>(
        &self,
        binary: &'a Binary,
        routine: &Routine<I>,
    ) -> Result<&'a Function> {
        binary.function(&self.symbol(routine))
    }

    pub(crate) fn prove(&self, program: &Program<I>, routine: &Routine<I>) -> Result<()> {
        let function = self.function(program.binary, routine)?;
        verify::prove(program, function, &routine.contract, routine.method)?;
        let mut also = routine.also.iter();
        also.try_for_each(|(contract, method)| verify::prove(program, function, contract, method))
    }

    pub(crate) fn has(&self, contract: &Contract) -> bool {
        self.routines.iter().any(|routine| routine.contract.name == contract.name)
    }

    pub(crate) fn symbol(&self, routine: &Routine<I>) -> String {
        format!("{BACKENDS}{}::routines::{}", routine.module, routine.contract.name)
    }

    /// Returns the symbol names of all the backend's assembly routines.
    pub(crate) fn symbols(&self) -> Vec<String> {
        let on_curves = self.routines.iter().map(|routine| self.symbol(routine));
        on_curves.chain(self.lattice.iter().map(LatticeRoutine::symbol)).collect()
    }
}

/// Returns the symbol name of every assembly routine that has pre- and postconditions, or that is
/// checked as part of the code that clears registers after an operation on secrets.
pub(crate) fn symbols<I: Isa>(backends: &[Backend<I>]) -> BTreeSet<String> {
    backends.iter().flat_map(Backend::symbols).chain(backends[0].platform.guard_symbols()).collect()
}

fn routines<I: Isa>(
    module: &'static str,
    list: impl IntoIterator<Item = (Contract, Method<I>)>,
) -> Vec<Routine<I>> {
    let routine = |(contract, method)| Routine { module, contract, method, also: None };
    list.into_iter().map(routine).collect()
}

/// Lists the routines that every assembly backend has.
///
/// The first array says which module defines each routine. `multiplying` has field multiplication,
/// squaring and the point formulas, `dependent` has multiplication mod the group order L and the
/// table lookup, and `shared` has the rest. The second array has the functions that guide the
/// proofs: one for field multiplication and squaring, one for the point formulas, and one for the
/// inversion's divsteps.
fn arithmetic<I: Isa>(
    [multiplying, dependent, shared]: [&'static str; 3],
    [product, formula, divsteps]: [Method<I>; 3],
) -> Vec<Routine<I>> {
    let products = [field::mul(), field::square_in_place()];
    let formulas = [curve::ladder_step(), curve::double(), curve::add(), curve::add_affine()];
    let linear = [
        field::sum(),
        field::difference(),
        field::canonical(),
        field::reduce_signed(),
        scalar::scalar_sum(),
    ];
    let parts = [
        routines(shared, [(inversion::divsteps(), divsteps)]),
        routines(shared, linear.map(|contract| (contract, no_cuts as _))),
        routines(
            dependent,
            [(scalar::scalar_mul(), montgomery as _), (curve::lookup(), no_cuts as _)],
        ),
        routines(multiplying, products.map(|contract| (contract, product))),
        routines(multiplying, formulas.map(|contract| (contract, formula))),
    ];
    parts.into_iter().flatten().collect()
}

/// Returns whether the function with this name must have pre- and postconditions to prove. That
/// holds for every function in an assembly backend's module, except the Rust code that detects the
/// CPU, chooses the backend, or clears registers after an operation on secrets.
pub(crate) fn is_assembly(name: &str) -> bool {
    let path = name.trim_start_matches('<').strip_prefix(BACKENDS).unwrap_or_default();
    let is_detection = path.starts_with("choice::")
        || ["::detect", "::Kind", "::guard::"].iter().any(|name| path.contains(name));
    path.contains("::routines::")
        || path.starts_with(char::is_lowercase) && !path.starts_with("portable::") && !is_detection
}

/// Checks that every assembly routine that ran in `trace` is listed in `symbols`. Unless `symbols`
/// is empty, at least one such routine must have run.
pub(crate) fn check_only_ran(binary: &Binary, symbols: &[String], trace: &Trace) -> Result<()> {
    let functions = binary.functions().iter();
    let ran = functions.filter(|function| trace.instructions.contains_key(&function.start));
    let ran: Vec<_> = ran.filter(|function| is_assembly(&function.name)).collect();
    ensure!(
        ran.is_empty() == symbols.is_empty()
            && ran.iter().all(|function| symbols.contains(&function.name)),
        "another backend ran"
    );
    Ok(())
}

//! Checks that every assembly routine of the kernels has pre- and postconditions, so that none
//! escapes the proofs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use keyshare_prover::machine::{Binary, Isa};
use miette::{Result, WrapErr, bail};

use crate::backends::{Backend, is_assembly, symbols};
use crate::library::Library;

/// Checks that every assembly routine in `binary` has pre- and postconditions, and that the
/// kernels' source has nothing that the proofs would miss, such as inline assembly elsewhere. The
/// `libraries` of the same instruction set are searched for routines too, because a linker drops
/// those that its program never calls but that other programs may call.
pub(crate) fn check<I: Isa>(
    binary: &Binary,
    libraries: &[PathBuf],
    backends: &[Backend<I>],
) -> Result<()> {
    crate::source::check(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../src")))?;
    let known = symbols(backends);
    all_have_contracts(binary.functions().iter().map(|function| &function.name), &known)?;
    for path in libraries {
        let library = Library::read(path)?;
        if library.architecture == binary.architecture() {
            library_has_only(&library, &known).wrap_err_with(|| path.display().to_string())?;
        }
    }
    Ok(())
}

/// Checks that `library` has each of the `known` routines, and no other assembly routine.
pub(crate) fn library_has_only(library: &Library, known: &BTreeSet<String>) -> Result<()> {
    known.iter().try_for_each(|name| library.symbol(name).map(drop))?;
    let code = library.symbols.iter().filter(|symbol| symbol.is_code);
    all_have_contracts(code.map(|symbol| &symbol.name), known)
}

/// Fails if one of `functions` belongs to an assembly backend but is not among the `known`
/// routines.
fn all_have_contracts<'a>(
    mut functions: impl Iterator<Item = &'a String>,
    known: &BTreeSet<String>,
) -> Result<()> {
    if let Some(name) = functions.find(|&name| is_assembly(name) && !known.contains(name)) {
        bail!(
            help = "give it one in kernels/proofs/src/contracts, and list it in backends/",
            "{name} has no contract"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use keyshare_prover::machine::Architecture;

    use super::*;
    use crate::backends::BACKENDS;
    use crate::library::Symbol;

    #[test]
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    fn routine_with_no_contract_is_named() {
        std::hint::black_box(
            keyshare_kernels::x25519::EphemeralSecret::from_bytes(&[1; 32]).public_key(),
        );
        let binary = Binary::read(&std::env::current_exe().unwrap()).unwrap();
        let mut backends = crate::backends::x86_64();
        check(&binary, &[], &backends).unwrap();
        for backend in &mut backends {
            backend.routines.retain(|routine| routine.contract.name != "lookup");
        }
        let error = check(&binary, &[], &backends).unwrap_err().to_string();
        assert!(error.ends_with("::routines::lookup has no contract"), "{error}");
    }

    #[test]
    fn library_must_have_each_routine_and_none_that_lacks_a_contract() {
        let routine = |name: &str| format!("{BACKENDS}x86_64::shared::routines::{name}");
        let verdict = |names: &[&str]| {
            let symbol = |name: &&str| Symbol {
                name: routine(name),
                is_code: true,
                address: 0,
                bytes: Vec::new(),
                relocations: Vec::new(),
            };
            let symbols = names.iter().map(symbol).collect();
            let library = Library { architecture: Architecture::X86_64, symbols };
            library_has_only(&library, &[routine("sum")].into()).map_err(|error| error.to_string())
        };
        assert_eq!(verdict(&["sum"]), Ok(()));
        assert!(verdict(&["sum", "unused"]).unwrap_err().ends_with("unused has no contract"));
        assert!(verdict(&[]).unwrap_err().starts_with("there is no symbol"));
    }
}

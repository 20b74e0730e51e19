//! Lists the assembly routines of one backend, for `cargo xtask assembly`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use keyshare_prover::machine::Isa;

use crate::backends::{self, Backend};

/// Prints the symbol of each assembly routine that the backend `name` uses, one on each line.
pub(crate) fn print(name: &str) -> ExitCode {
    match symbols_of(name) {
        Ok(symbols) => {
            symbols.iter().for_each(|symbol| println!("{symbol}"));
            ExitCode::SUCCESS
        }
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        }
    }
}

fn symbols_of(name: &str) -> Result<BTreeSet<String>, String> {
    let all = [with_symbols(backends::x86_64()), with_symbols(backends::arm64())].concat();
    let names = Vec::from_iter(all.iter().map(|(name, _)| *name)).join(", ");
    let found = all.into_iter().find(|(known, _)| *known == name).map(|(_, symbols)| symbols);
    found.ok_or_else(|| format!("there is no assembly backend {name:?}; the backends are {names}"))
}

/// Returns the name and the routines' symbols of each backend that has assembly.
fn with_symbols<I: Isa>(list: Vec<Backend<I>>) -> Vec<(&'static str, BTreeSet<String>)> {
    let with_assembly = list.into_iter().filter(|backend| !backend.routines.is_empty());
    with_assembly.map(|backend| (backend.name, backends::symbols(&[backend]))).collect()
}

#[cfg(test)]
mod tests {
    use super::symbols_of;

    #[test]
    fn backend_lists_the_routines_that_it_shares_with_others() {
        let has = |backend, path| symbols_of(backend).unwrap().iter().any(|s| s.ends_with(path));
        assert!(has("x86-64-ifma", "::adx::routines::mul"));
        assert!(has("x86-64-ifma", "::lattice::routines::ntt"));
        assert!(!has("x86-64", "::lattice::routines::ntt"));
        assert!(has("arm64-karatsuba", "::karatsuba::routines::mul"));
    }

    #[test]
    fn unknown_backend_is_refused_with_the_known_names() {
        for name in ["x86", "portable"] {
            let why = symbols_of(name).unwrap_err();
            assert!(why.contains("x86-64-adx, ") && why.contains("arm64-schoolbook"), "{why}");
        }
    }
}

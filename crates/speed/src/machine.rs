//! Looks up kernel backends and ML-KEM libraries by name, among those that this CPU can run.

use keyshare_basics::by_name;
use keyshare_kernels::Backend;
use keyshare_provider::MlKem;
use miette::{IntoDiagnostic, Result, miette};

/// Finds a backend by name, ignoring case. Fails if the name is unknown or this CPU cannot run it.
pub fn backend_named(name: &str) -> Result<Backend> {
    name.parse().map_err(|_| {
        let names: Vec<_> = Backend::available().map(Backend::name).collect();
        miette!(
            help = format!("use one of {}", names.join(", ")),
            "the backend {name:?} is unknown, or this CPU cannot run it"
        )
    })
}

/// Finds an ML-KEM library by name, ignoring case. Fails if the name is unknown, or if the library
/// is not built in or cannot run on this CPU.
pub fn ml_kem_named(name: &str) -> Result<MlKem> {
    let among = |choices: &[MlKem]| by_name("ML-KEM library", name, choices, MlKem::name);
    // The second search only words the error, which should suggest no library that cannot run.
    let ml_kem = among(MlKem::ALL).or_else(|_| among(&Vec::from_iter(MlKem::available())))?;
    // The provider's own error says why a library is missing, and how to get it.
    keyshare_provider::provider_with(Backend::detect(), ml_kem).into_diagnostic()?;
    Ok(ml_kem)
}

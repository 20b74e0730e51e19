//! The CPU, and the backends that it can run.

use keyshare_kernels::Backend;
use miette::{Result, miette};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// The CPU's model, or its architecture where the system tells no more.
pub fn cpu_name() -> String {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let model = system.cpus().first().map(|cpu| cpu.brand().trim());
    model.filter(|model| !model.is_empty()).unwrap_or(std::env::consts::ARCH).into()
}

/// The backend that `name` names in any letter case, if this CPU can run it.
pub fn backend_named(name: &str) -> Result<Backend> {
    Backend::available().find(|backend| backend.name().eq_ignore_ascii_case(name)).ok_or_else(
        || {
            let names: Vec<_> = Backend::available().map(Backend::name).collect();
            miette!(
                help = format!("use one of {}", names.join(", ")),
                "the backend {name:?} is unknown, or this CPU cannot run it"
            )
        },
    )
}

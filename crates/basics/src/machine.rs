//! The machine that a figure was measured on.

use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// The CPU's model, or its architecture where the system tells no more.
pub fn cpu_name() -> String {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let model = system.cpus().first().map(|cpu| cpu.brand().trim());
    model.filter(|model| !model.is_empty()).unwrap_or(std::env::consts::ARCH).into()
}

//! Describes this machine, so that a report can say where its figures were measured.

use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// Returns the CPU's model name, or its architecture if the operating system reports no model.
pub fn cpu_name() -> String {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let model = system.cpus().first().map(|cpu| cpu.brand().trim());
    model.filter(|model| !model.is_empty()).unwrap_or(std::env::consts::ARCH).into()
}

//! Reads the Arm64 core's main ID register (MIDR), from which the default backend is chosen.

use crate::backend::choice::Cpu;

/// Identifies the core that the calling thread is running on. The chip's other cores may be of a
/// different kind.
pub(in crate::backend) fn identify() -> Cpu {
    Cpu::Arm64 { midr: midr() }
}

#[cfg(target_os = "linux")]
fn midr() -> Option<u64> {
    const HWCAP_CPUID: libc::c_ulong = 1 << 11;
    // SAFETY: `getauxval` takes and returns plain numbers.
    let capabilities = unsafe { libc::getauxval(libc::AT_HWCAP) };
    // SAFETY: with this capability, Linux lets a program read the register.
    (capabilities & HWCAP_CPUID != 0).then(|| unsafe { main_id_register() })
}

#[cfg(target_os = "linux")]
routine! {
    fn main_id_register() -> u64;
    "mrs x0, midr_el1", "ret";
}

/// Returns `None`, because reading the main ID register traps in user mode, and only Linux is known
/// to emulate the read.
#[cfg(not(target_os = "linux"))]
fn midr() -> Option<u64> {
    None
}

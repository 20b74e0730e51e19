//! Reads the x86-64 CPU's vendor, model and extensions, from which the default backend is chosen.

use core::arch::x86_64::__cpuid;

use super::adx::Adx;
use super::adx_avx512::AdxAvx512;
use super::ifma::Ifma;
use crate::backend::Detect;
use crate::backend::choice::{Cpu, Extensions};

pub(in crate::backend) fn identify() -> Cpu {
    let extensions = match (Ifma::detect(), AdxAvx512::detect(), Adx::detect()) {
        (Some(_), ..) => Extensions::Ifma,
        (None, Some(_), _) => Extensions::Avx512,
        (None, None, Some(_)) => Extensions::Adx,
        (None, None, None) => Extensions::Sse2,
    };
    let (vendor, signature) = vendor_and_signature().unwrap_or_default();
    Cpu::X86_64 { vendor, signature, extensions }
}

/// Returns CPUID's vendor string and its signature (family, model and stepping), or `None` inside
/// an SGX enclave.
fn vendor_and_signature() -> Option<([u8; 12], u32)> {
    // CPUID faults inside an SGX enclave.
    if cfg!(target_env = "sgx") {
        return None;
    }
    let name = __cpuid(0);
    let words = [name.ebx, name.edx, name.ecx].map(u32::to_le_bytes);
    Some((words.as_flattened().try_into().ok()?, __cpuid(1).eax))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn vendor_is_the_one_that_linux_reports() {
        let (vendor, _) = super::vendor_and_signature().unwrap();
        let line = format!("vendor_id\t: {}\n", str::from_utf8(&vendor).unwrap());
        assert!(std::fs::read_to_string("/proc/cpuinfo").unwrap().contains(&line), "{line}");
    }
}

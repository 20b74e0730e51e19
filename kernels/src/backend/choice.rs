//! Chooses the fastest backend for a CPU. The choice affects only speed, and never a result.
//!
//! This module works on a description of the CPU and never queries the hardware, so its tests can
//! try every CPU family on any host.

/// The identity and the features of a CPU, as far as they matter to the choice of a backend.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "each target makes only its own variant")]
pub(super) enum Cpu {
    X86_64 {
        /// The vendor's name from leaf 0 of CPUID, such as `GenuineIntel`.
        vendor: [u8; 12],
        /// The value of EAX from leaf 1 of CPUID, which encodes the CPU's family and model.
        signature: u32,
        extensions: Extensions,
    },
    Arm64 {
        /// The core's main ID register, or `None` if it cannot be read. Only Linux lets a program
        /// read that register.
        midr: Option<u64>,
    },
    /// A CPU of a target for which this crate has no assembly.
    Other,
}

/// The highest level of instruction set extensions that an x86-64 CPU has and its operating system
/// enables. Each level includes the levels before it.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "only x86-64 makes one")]
pub(super) enum Extensions {
    Sse2,
    /// The CPU has BMI2, ADX and AVX2.
    Adx,
    /// The CPU also has AVX-512 F and VL.
    Avx512,
    /// The CPU also has AVX-512 IFMA, the 52-bit integer multiply-add.
    Ifma,
}

const INTEL: &[u8; 12] = b"GenuineIntel";
const AMD: &[u8; 12] = b"AuthenticAMD";
/// The implementer code, in the main ID register, of the cores that Arm itself designs.
const ARM: u64 = 0x41;

/// Returns the name of the fastest backend for `cpu`. The section "The choice" in
/// `docs/performance.md` gives the measurements behind each match arm.
pub(super) fn fastest(cpu: Cpu) -> &'static str {
    match cpu {
        Cpu::X86_64 { vendor, signature, extensions } => {
            match (extensions, &vendor, family_and_model(signature)) {
                // IFMA measured fastest at every operation on Ice Lake, Zen 4 and Zen 5.
                (Extensions::Ifma, ..) => "x86-64-ifma",
                // AVX-512 without IFMA means a server from Skylake up to Cooper Lake.
                (Extensions::Avx512, ..) => "x86-64-adx-avx512",
                // AMD's family 0x19 is Zen 3 and Zen 4, and we measured both.
                (Extensions::Adx, AMD, (0x19, _)) => "x86-64-avx2",
                // These models are Ice Lake, where AVX2 verifies faster and ties ADX on the ladder.
                (Extensions::Adx, INTEL, (6, 0x6a | 0x6c | 0x7d | 0x7e)) => "x86-64-adx-avx2",
                // This default rests on our measurements of Skylake and Zen 5, and on the figures
                // that lib25519 publishes for Zen 2 and Alder Lake.
                (Extensions::Adx, ..) => "x86-64-adx",
                (Extensions::Sse2, ..) => "x86-64",
            }
        }
        Cpu::Arm64 { midr } => match midr.map(implementer_and_part) {
            // Cortex-A53, A35, A55, A57, A72, A73, A75 and A76, Neoverse N1, Cortex-A77 and A76AE
            // have a slow multiplier. This choice rests on LLVM's estimates for Neoverse N1.
            Some((ARM, 0xd03..=0xd05 | 0xd07..=0xd0e)) => "arm64-karatsuba",
            // Apple's cores have a fast multiplier, and an unknown core is assumed to have one too.
            _ => "arm64-schoolbook",
        },
        Cpu::Other => "portable",
    }
}

/// Decodes an x86 CPU's family and model from its CPUID signature. The extended family counts only
/// if the base family is 15, and the extended model only if the base family is 6 or 15.
fn family_and_model(signature: u32) -> (u32, u32) {
    let (family, model) = (signature >> 8 & 0xf, signature >> 4 & 0xf);
    let (extended_family, extended_model) = (signature >> 20 & 0xff, signature >> 16 & 0xf);
    match family {
        0xf => (family + extended_family, extended_model << 4 | model),
        6 => (family, extended_model << 4 | model),
        _ => (family, model),
    }
}

/// Extracts the implementer code and the part number from an Arm64 core's main ID register.
fn implementer_and_part(midr: u64) -> (u64, u64) {
    (midr >> 24 & 0xff, midr >> 4 & 0xfff)
}

#[cfg(test)]
mod tests {
    use super::Extensions::{Adx, Avx512, Ifma, Sse2};
    use super::*;

    const NEHALEM: u32 = 0x0001_06a5;
    const SKYLAKE: u32 = 0x0005_06e3;
    const SKYLAKE_XEON: u32 = 0x0005_0654;
    const ICE_LAKE: u32 = 0x0007_06e5;
    const ICE_LAKE_XEON: u32 = 0x0006_06a6;
    const ALDER_LAKE: u32 = 0x0009_0675;
    const SAPPHIRE_RAPIDS: u32 = 0x0008_06f8;
    const ZEN_2: u32 = 0x0083_0f10;
    const ZEN_3_RYZEN: u32 = 0x00a5_0f00;
    const ZEN_3_EPYC: u32 = 0x00a0_0f11;
    const ZEN_4_EPYC: u32 = 0x00a1_0f11;
    const ZEN_5_EPYC: u32 = 0x00b0_0f21;

    fn on_x86(&vendor: &[u8; 12], signature: u32, extensions: Extensions) -> &'static str {
        fastest(Cpu::X86_64 { vendor, signature, extensions })
    }

    fn on_arm(midr: Option<u64>) -> &'static str {
        fastest(Cpu::Arm64 { midr })
    }

    #[test]
    fn signature_gives_the_family_and_model_that_linux_reports() {
        let signatures = [SKYLAKE_XEON, ICE_LAKE_XEON, ZEN_2, ZEN_4_EPYC];
        assert_eq!(signatures.map(family_and_model), [(6, 85), (6, 106), (23, 49), (25, 17)]);
    }

    #[test]
    fn skylake_takes_adx_with_keccak_on_avx_512_if_it_has_that() {
        assert_eq!(on_x86(INTEL, SKYLAKE_XEON, Avx512), "x86-64-adx-avx512");
        assert_eq!(on_x86(INTEL, SKYLAKE, Adx), "x86-64-adx");
        assert_eq!(on_x86(INTEL, SKYLAKE_XEON, Adx), "x86-64-adx");
    }

    #[test]
    fn ice_lake_takes_ifma() {
        assert_eq!(on_x86(INTEL, ICE_LAKE, Ifma), "x86-64-ifma");
        assert_eq!(on_x86(INTEL, ICE_LAKE_XEON, Ifma), "x86-64-ifma");
    }

    #[test]
    fn ice_lake_with_avx_512_turned_off_verifies_on_avx2() {
        assert_eq!(on_x86(INTEL, ICE_LAKE, Adx), "x86-64-adx-avx2");
        assert_eq!(on_x86(INTEL, ICE_LAKE_XEON, Adx), "x86-64-adx-avx2");
    }

    #[test]
    fn sapphire_rapids_takes_ifma_and_without_it_adx_as_alder_lake_does() {
        assert_eq!(on_x86(INTEL, SAPPHIRE_RAPIDS, Ifma), "x86-64-ifma");
        assert_eq!(on_x86(INTEL, SAPPHIRE_RAPIDS, Adx), "x86-64-adx");
        assert_eq!(on_x86(INTEL, ALDER_LAKE, Adx), "x86-64-adx");
    }

    #[test]
    fn zen_2_takes_adx() {
        assert_eq!(on_x86(AMD, ZEN_2, Adx), "x86-64-adx");
    }

    #[test]
    fn zen_3_takes_avx2() {
        assert_eq!(on_x86(AMD, ZEN_3_RYZEN, Adx), "x86-64-avx2");
        assert_eq!(on_x86(AMD, ZEN_3_EPYC, Adx), "x86-64-avx2");
    }

    #[test]
    fn zen_4_takes_ifma_and_without_it_avx2() {
        assert_eq!(on_x86(AMD, ZEN_4_EPYC, Ifma), "x86-64-ifma");
        assert_eq!(on_x86(AMD, ZEN_4_EPYC, Adx), "x86-64-avx2");
    }

    #[test]
    fn zen_5_takes_ifma_and_without_it_adx() {
        assert_eq!(on_x86(AMD, ZEN_5_EPYC, Ifma), "x86-64-ifma");
        assert_eq!(on_x86(AMD, ZEN_5_EPYC, Adx), "x86-64-adx");
    }

    #[test]
    fn family_and_model_count_only_with_their_own_vendor() {
        assert_eq!(on_x86(INTEL, ZEN_3_EPYC, Adx), "x86-64-adx");
        assert_eq!(on_x86(b"CentaurHauls", ICE_LAKE, Adx), "x86-64-adx");
    }

    #[test]
    fn cpu_without_adx_takes_the_baseline_whatever_its_family() {
        for (vendor, signature) in [(INTEL, NEHALEM), (INTEL, ICE_LAKE), (AMD, ZEN_4_EPYC)] {
            assert_eq!(on_x86(vendor, signature, Sse2), "x86-64");
        }
    }

    #[test]
    fn apple_takes_schoolbook_under_macos_and_under_linux() {
        const M1_FIRESTORM: u64 = 0x611f_0231;
        assert_eq!(on_arm(None), "arm64-schoolbook");
        assert_eq!(on_arm(Some(M1_FIRESTORM)), "arm64-schoolbook");
    }

    #[test]
    fn only_arm_cores_with_a_slow_multiplier_take_karatsuba() {
        const CORTEX_A72: u64 = 0x410f_d083;
        const NEOVERSE_N1: u64 = 0x413f_d0c1;
        const NEOVERSE_V1: u64 = 0x411f_d401;
        const SAME_PART_OF_ANOTHER_MAKER: u64 = 0x513f_d0c1;
        assert_eq!(on_arm(Some(CORTEX_A72)), "arm64-karatsuba");
        assert_eq!(on_arm(Some(NEOVERSE_N1)), "arm64-karatsuba");
        assert_eq!(on_arm(Some(NEOVERSE_V1)), "arm64-schoolbook");
        assert_eq!(on_arm(Some(SAME_PART_OF_ANOTHER_MAKER)), "arm64-schoolbook");
    }

    #[test]
    fn choice_for_this_cpu_is_a_backend_that_it_runs_and_is_the_default() {
        assert_eq!(crate::Backend::detect().name(), fastest(crate::backend::target::identify()));
    }
}

//! The optional features of x86-64: which of them an instruction needs, and how a CPU reports them.
//!
//! A vector extension is usable only if the operating system also saves its registers, so the lists
//! below include the bits of XCR0 that say so.

use iced_x86::{CpuidFeature as F, Instruction, Mnemonic};
use miette::Result;

use super::Step;
use super::register::{RAX, RBX, RCX, RDX};
use crate::machine::Bitwise::Or;
use crate::machine::{Cpu, Words};

/// The CPU features that `popcnt` needs.
pub const POPCNT: &[&str] = &["popcnt"];
/// The CPU features that `andn` needs.
pub const BMI1: &[&str] = &["bmi1"];
/// The CPU features that `mulx` and `rorx` need.
pub const BMI2: &[&str] = &["bmi2"];
/// The CPU features that `adcx` and `adox` need.
pub const ADX: &[&str] = &["adx"];
/// The CPU features that every VEX-encoded vector instruction needs.
pub const AVX: &[&str] = &["avx", "osxsave", "xmm state", "ymm state"];
/// The CPU features that integer arithmetic on 256-bit vectors needs.
pub const AVX2: &[&str] = &["avx2", "avx", "osxsave", "xmm state", "ymm state"];
/// The CPU features that every EVEX-encoded instruction needs.
pub const AVX512F: &[&str] =
    &["avx512f", "osxsave", "xmm state", "ymm state", "mask state", "zmm state", "high zmm state"];
/// The CPU features that an EVEX instruction on 128 or 256 bits needs in addition to AVX-512F.
pub const AVX512VL: &[&str] = &["avx512vl"];
/// The CPU features that the 52-bit multiplications need in addition to AVX-512F.
pub const AVX512IFMA: &[&str] = &["avx512ifma"];

/// A made-up CPUID leaf that stands for the register XCR0, which XGETBV reads.
const XCR0: u64 = u64::MAX;

/// The CPUID leaf that describes XSAVE, which every CPU with AVX has. The proofs assume that such a
/// CPU reports a highest basic leaf between this one and 63 above it.
const XSAVE_LEAF: u64 = 13;
const BITS_OF_LATER_LEAVES: usize = 6;

/// Where a CPU reports a feature: the feature's name, the CPUID leaf, the register and the bit
/// mask.
type Report = (&'static str, u64, usize, u64);

const REPORTS: [Report; 15] = [
    ("popcnt", 1, RCX, 1 << 23),
    ("osxsave", 1, RCX, 1 << 27),
    ("avx", 1, RCX, 1 << 28),
    ("bmi1", 7, RBX, 1 << 3),
    ("avx2", 7, RBX, 1 << 5),
    ("bmi2", 7, RBX, 1 << 8),
    ("avx512f", 7, RBX, 1 << 16),
    ("adx", 7, RBX, 1 << 19),
    ("avx512ifma", 7, RBX, 1 << 21),
    ("avx512vl", 7, RBX, 1 << 31),
    ("xmm state", XCR0, RAX, 1 << 1),
    ("ymm state", XCR0, RAX, 1 << 2),
    ("mask state", XCR0, RAX, 1 << 5),
    ("zmm state", XCR0, RAX, 1 << 6),
    ("high zmm state", XCR0, RAX, 1 << 7),
];

/// The other CPUID bits that a CPU is assumed to set if it reports a feature. AVX implies XSAVE and
/// SSE up to 4.2, and AVX-512 implies FMA and F16C.
const IMPLIED: [Report; 3] =
    [("avx", 1, RCX, 0x0418_0201), ("avx", 1, RDX, 0x0600_0000), ("avx512f", 1, RCX, 0x2000_1000)];

pub(super) const ALL: [&str; REPORTS.len()] = {
    let (mut names, mut i) = ([""; REPORTS.len()], 0);
    while i < names.len() {
        names[i] = REPORTS[i].0;
        i += 1;
    }
    names
};

/// Returns a CPU feature that the instruction needs and `cpu` lacks. A feature that this module
/// does not list always counts as missing, since no kernel backend can declare that it requires it.
pub(super) fn missing(instruction: &Instruction, cpu: &Cpu) -> Option<String> {
    let is_evex = instruction.encoding() == iced_x86::EncodingKind::EVEX;
    let of_each = instruction.cpuid_features().iter().find_map(|feature| {
        let needed = match feature {
            F::INTEL8086 | F::INTEL186 | F::INTEL286 | F::INTEL386 | F::INTEL486 | F::X64 => {
                &[][..]
            }
            F::CMOV | F::SSE | F::SSE2 | F::CPUID | F::MULTIBYTENOP | F::PAUSE => &[],
            // A CPU without CET runs ENDBR64 as a NOP.
            F::CET_IBT => &[],
            F::XSAVE if instruction.mnemonic() == Mnemonic::Xgetbv => &["osxsave"],
            F::POPCNT => POPCNT,
            F::BMI1 => BMI1,
            F::BMI2 => BMI2,
            F::ADX => ADX,
            F::AVX => AVX,
            F::AVX2 => AVX2,
            F::AVX512F => AVX512F,
            F::AVX512VL => AVX512VL,
            F::AVX512_IFMA => AVX512IFMA,
            other => return Some(format!("{other:?}")),
        };
        cpu.first_missing(needed)
    });
    of_each.or_else(|| is_evex.then(|| cpu.first_missing(AVX512F))?)
}

impl<W: Words> Step<'_, '_, W> {
    /// Executes CPUID or XGETBV, which report the CPU's features.
    pub(super) fn describe_cpu(&mut self) -> Result<()> {
        self.machine.check_may_ask_cpu()?;
        let program = self.machine.program;
        let [eax, ecx] = [RAX, RCX].map(|r| self.machine.words.low(&self.machine.registers[r], 32));
        let (leaf, registers) = match self.instruction.mnemonic() {
            Mnemonic::Cpuid => (self.machine.known(&eax, "the leaf")?, &[RAX, RBX, RCX, RDX][..]),
            _ => (XCR0, &[RAX, RDX][..]),
        };
        let is_first = leaf == 1 || self.machine.known(&ecx, "the subleaf")? == 0;
        for &register in registers {
            let bits_of = |reports: &[Report], is_chosen: &dyn Fn(&str) -> bool| {
                let here = reports.iter().filter(|&&(name, in_leaf, in_register, _)| {
                    is_first && (in_leaf, in_register) == (leaf, register) && is_chosen(name)
                });
                here.fold(0, |all, (.., bits)| all | bits)
            };
            let absent = bits_of(&REPORTS, &|name| !program.cpu.has(name));
            let reported =
                bits_of(&[&REPORTS[..], &IMPLIED].concat(), &|name| program.reported.has(name));
            let (answer, reported) =
                (self.machine.cpu_answer(!absent, 32)?, self.constant(reported));
            self.machine.registers[register] = self.machine.words.bitwise(Or, &answer, &reported);
        }
        if leaf == 0 && program.reported.has("avx") {
            let later = self.machine.guessed_number(BITS_OF_LATER_LEAVES);
            self.machine.registers[RAX] = self.machine.words.offset(&later, XSAVE_LEAF);
        }
        Ok(())
    }
}

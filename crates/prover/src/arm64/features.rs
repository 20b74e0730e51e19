//! The optional features of Arm64: which of them an instruction needs, and how Linux reports them.

use disarm64_defn::{InsnClass, InsnFeatureSet as F};

use super::Instruction;
use crate::machine::Cpu;

/// The CPU features that the SHA-512 instructions need.
pub const SHA512: &[&str] = &["sha512"];
/// The CPU features that the DIT register (data-independent timing) needs.
pub const DIT: &[&str] = &["dit"];

pub(super) const ALL: [&str; 2] = [SHA512[0], DIT[0]];
/// The position in Linux's `AT_HWCAP` of each feature in `ALL`.
const BITS: [u32; 2] = [21, 24];

/// Returns a feature that the instruction needs and `cpu` lacks. A feature that the model does not
/// know always counts as missing, since `cpu` has no way to list it.
pub(super) fn missing(instruction: &Instruction, cpu: &Cpu) -> Option<String> {
    match instruction.feature_set() {
        _ if instruction.uses_dit() => cpu.first_missing(DIT),
        // Every system that the backends run on requires the vector unit.
        F::V8 | F::FP | F::SIMD => None,
        F::SHA3 if instruction.class() == InsnClass::CRYPTOSHA2 => cpu.first_missing(SHA512),
        other => Some(format!("{other:?}")),
    }
}

/// Returns the bits that Linux may set in `AT_HWCAP`: all except those of the features that `cpu`
/// lacks.
pub(super) fn hardware_capabilities(cpu: &Cpu) -> u64 {
    let absent = ALL.into_iter().zip(BITS).filter(|(name, _)| !cpu.has(name));
    absent.fold(u64::MAX, |answer, (_, bit)| answer & !(1 << bit))
}

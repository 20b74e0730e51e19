//! A decoded Arm64 instruction and the fields of its encoding. Mnemonics are always the base names,
//! and never aliases such as `mov`.

use std::fmt;

use disarm64::{InsnOpcode, Opcode};
use disarm64_defn::{InsnClass, InsnFeatureSet};

use crate::machine::ones;

/// A decoded Arm64 instruction and its address.
#[derive(Clone, Copy)]
pub struct Instruction {
    opcode: Opcode,
    pub(crate) address: u64,
}

impl Instruction {
    pub(crate) fn new(word: u32, address: u64) -> Option<Self> {
        disarm64::decoder::decode(word).map(|opcode| Self { opcode, address })
    }

    pub(crate) fn word(&self) -> u32 {
        self.opcode.bits()
    }

    pub(crate) fn class(&self) -> InsnClass {
        self.opcode.definition().class
    }

    pub(super) fn feature_set(&self) -> InsnFeatureSet {
        self.opcode.definition().feature_set
    }

    pub(crate) fn mnemonic(&self) -> &'static str {
        self.opcode.definition().mnemonic
    }

    /// Returns the field of the encoding that has `bits` bits and starts at bit `from`.
    pub(crate) fn field(&self, from: usize, bits: usize) -> usize {
        (u64::from(self.word()) >> from & ones(bits)) as usize
    }

    /// Returns the field that has `bits` bits and starts at bit `from`, sign-extended to 64 bits.
    pub(crate) fn signed_field(&self, from: usize, bits: usize) -> u64 {
        ((self.field(from, bits) as i64) << (64 - bits) >> (64 - bits)) as u64
    }

    pub(crate) fn bit(&self, position: usize) -> bool {
        self.field(position, 1) == 1
    }

    /// Returns the four register fields of the encoding: Rd or Rt, Rn, Rm, and Ra or Rt2.
    pub(crate) fn registers(&self) -> [usize; 4] {
        [0, 5, 16, 10].map(|from| self.field(from, 5))
    }

    /// Returns the operand width of an integer instruction, which is 32 or 64 bits.
    pub(crate) fn bits(&self) -> usize {
        32 << self.field(31, 1)
    }

    /// Returns the first bit and the width of the field that holds a direct branch's offset, which
    /// counts instructions. Returns `None` for any other instruction.
    pub(crate) fn distance_field(&self) -> Option<(usize, usize)> {
        match (self.class(), self.mnemonic()) {
            (InsnClass::BRANCH_IMM, "b" | "bl") => Some((0, 26)),
            (InsnClass::CONDBRANCH, _) if !self.bit(4) => Some((5, 19)),
            (InsnClass::COMPBRANCH, "cbz" | "cbnz") => Some((5, 19)),
            (InsnClass::TESTBRANCH, "tbz" | "tbnz") => Some((5, 14)),
            _ => None,
        }
    }

    /// Decodes the immediate of a logical instruction, which is a run of ones that is rotated and
    /// repeated. Returns `None` for a reserved encoding.
    pub(super) fn bit_mask(&self) -> Option<u64> {
        let (rotation, run) = (self.field(16, 6), self.field(10, 6));
        let size = 1 << (self.field(22, 1) << 6 | !run & 63).checked_ilog2()?;
        let element = Some(run % size + 1).filter(|&run| run < size && size <= self.bits())?;
        let repeated = ones(element) * (u64::MAX / ones(size));
        Some(repeated.rotate_right(rotation as u32) & ones(self.bits()))
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.opcode.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

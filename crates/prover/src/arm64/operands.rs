//! Reads and writes Arm64 registers, with the shifts and extensions that an operand may have.

use miette::{Result, ensure};

use super::{SP, Step, VECTORS};
use crate::machine::Words;

impl<W: Words> Step<'_, '_, W> {
    pub(super) fn constant(&mut self, value: u64) -> W::Word {
        self.machine.words.constant(value)
    }

    /// Reads the low `bits` bits of a general-purpose register, where number 31 is the zero
    /// register.
    pub(super) fn read(&mut self, register: usize, bits: usize) -> W::Word {
        if register == SP { self.constant(0) } else { self.read_or_sp(register, bits) }
    }

    /// Reads the low `bits` bits of a general-purpose register, where number 31 is the stack
    /// pointer.
    pub(super) fn read_or_sp(&mut self, register: usize, bits: usize) -> W::Word {
        let word = &self.machine.registers[register];
        if bits == 64 { word.clone() } else { self.machine.words.low(word, bits) }
    }

    /// Writes a whole general-purpose register. Number 31 is the zero register, and discards the
    /// word.
    pub(super) fn write(&mut self, register: usize, word: W::Word) {
        if register != SP {
            self.machine.registers[register] = word;
        }
    }

    pub(super) fn lanes(&self, vector: usize) -> [W::Word; 2] {
        [0, 1].map(|lane| self.machine.registers[VECTORS + 2 * vector + lane].clone())
    }

    pub(super) fn set_lanes(&mut self, vector: usize, lanes: [W::Word; 2]) {
        self.machine.registers[VECTORS + 2 * vector..][..2].clone_from_slice(&lanes);
    }

    /// Shifts `word` by `count` places. The values 0 to 3 of `kind` select LSL, LSR, ASR and ROR.
    pub(super) fn shift(
        &mut self,
        word: &W::Word,
        kind: usize,
        count: usize,
        bits: usize,
    ) -> Result<W::Word> {
        ensure!(count < bits, "the shift is not an encoding");
        let (zero, words) = (self.constant(0), &mut self.machine.words);
        Ok(match kind {
            _ if count == 0 => word.clone(),
            0 => words.funnel(word, &zero, bits - count, bits),
            1 => words.funnel(&zero, word, count, bits),
            2 => words.signed_shift(word, bits, count, bits),
            _ => words.funnel(word, word, count, bits),
        })
    }

    /// Reads the register Rm, and applies the shift that the instruction encodes.
    pub(super) fn shifted_register(&mut self) -> Result<W::Word> {
        let (i, bits) = (self.instruction, self.instruction.bits());
        let word = self.read(i.field(16, 5), bits);
        self.shift(&word, i.field(22, 2), i.field(10, 6), bits)
    }

    /// Reads the register Rm, extends it as the instruction encodes, and shifts it left by `count`.
    pub(super) fn extended_register(&mut self, count: usize, bits: usize) -> Result<W::Word> {
        let (i, from) = (self.instruction, bits.min(8 << self.instruction.field(13, 2)));
        let mut word = self.read(i.field(16, 5), from);
        if i.bit(15) {
            word = self.machine.words.signed_shift(&word, from, 0, bits);
        }
        self.shift(&word, 0, count, bits)
    }
}

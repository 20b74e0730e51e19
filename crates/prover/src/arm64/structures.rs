//! The Arm64 structure loads and stores (LD1, ST1 and the like), which move several vectors at once
//! or one element of a vector.

use disarm64_defn::InsnClass as C;
use miette::{Result, ensure};

use super::{Instruction, SP, Step};
use crate::machine::Words;

/// A decoded structure load or store, as the list of vector elements that it moves.
pub(crate) struct Structures {
    /// The width of each element in bits.
    bits: usize,
    /// The elements in memory order. Each pair is the element's register, counted from the
    /// instruction's first register, and the element's index in that register.
    elements: Vec<(usize, usize)>,
}

impl Structures {
    /// Decodes a structure load or store (such as LD1), or returns `None` if the model lacks that
    /// encoding. Post-indexing is supported only if it adds the number of bytes moved, and not if
    /// it adds a register.
    pub(crate) fn of(i: &Instruction) -> Option<Self> {
        let bits = 8 << i.field(10, 2);
        let count = (64 << i.field(30, 1)) / bits;
        match (i.class(), i.mnemonic()) {
            (C::ASISDLSEP | C::ASISDLSOP, _) if i.field(16, 5) != 31 => None,
            (C::ASISDLSE | C::ASISDLSEP, _) => {
                let (registers, are_interleaved) = match i.field(12, 4) {
                    0b0111 => (1, false),
                    0b1010 => (2, false),
                    0b0010 => (4, false),
                    0b1000 if count > 1 => (2, true),
                    0b0000 if count > 1 => (4, true),
                    _ => return None,
                };
                let place = |at| match are_interleaved {
                    true => (at % registers, at / registers),
                    false => (at / count, at % count),
                };
                Some(Self { bits, elements: (0..registers * count).map(place).collect() })
            }
            (C::ASISDLSO | C::ASISDLSOP, "ld1r") if !i.bit(12) => {
                Some(Self { bits, elements: vec![(0, 0)] })
            }
            (C::ASISDLSO | C::ASISDLSOP, "ld1" | "st1") if !i.bit(21) => {
                let first_byte = i.field(30, 1) << 3 | i.field(10, 3);
                let size = match (i.field(13, 3), first_byte % 8) {
                    (0b000, _) => 1,
                    (0b010, 0 | 2 | 4 | 6) => 2,
                    (0b100, 0 | 4) => 4,
                    (0b100, 1) => 8,
                    _ => return None,
                };
                Some(Self { bits: 8 * size, elements: vec![(0, first_byte / size)] })
            }
            _ => None,
        }
    }
}

impl<W: Words> Step<'_, '_, W> {
    /// Executes a structure load or store, or returns `false` for any other instruction.
    pub(super) fn structures(&mut self) -> Result<bool> {
        let i = self.instruction;
        let Some(Structures { bits, elements }) = Structures::of(i) else { return Ok(false) };
        let ([first, n, ..], size, loads) = (i.registers(), bits / 8, i.bit(22));
        let base = self.read_or_sp(n, 64);
        ensure!(n != SP || self.machine.is_aligned(&base, 16), "the stack is misaligned");
        let addresses = (self.machine.address(&base)?..).step_by(size);

        let count = elements.last().map_or(0, |(register, _)| register + 1);
        let registers = (0..count).map(|next| (first + next) % 32);
        let mut vectors =
            Vec::from_iter(registers.clone().map(|vector| self.elements(vector, bits)));
        for (&(register, index), address) in elements.iter().zip(addresses) {
            if loads {
                vectors[register][index] = self.machine.load(address, size)?;
            } else {
                self.machine.store(address, size, &vectors[register][index])?;
            }
        }
        for (vector, mut elements) in registers.zip(vectors).filter(|_| loads) {
            match (i.class(), i.mnemonic()) {
                (C::ASISDLSO | C::ASISDLSOP, "ld1") => {
                    let mut lanes = self.machine.words.lanes(&elements, bits);
                    self.set_lanes(vector, [lanes.remove(0), lanes.remove(0)]);
                }
                (_, "ld1r") => {
                    self.set_elements(vector, &vec![elements.remove(0); 128 / bits], bits)
                }
                _ => self.set_elements(vector, &elements, bits),
            }
        }
        if matches!(i.class(), C::ASISDLSEP | C::ASISDLSOP) {
            self.machine.registers[n] =
                self.machine.words.offset(&base, (size * elements.len()) as u64);
        }
        Ok(true)
    }
}

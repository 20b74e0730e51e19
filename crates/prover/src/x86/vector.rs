//! Dispatches the integer instructions of SSE, AVX2 and AVX-512, and executes those that only move
//! data.

use iced_x86::{Mnemonic as M, OpKind};
use miette::Result;

use super::Step;
use super::register::VECTORS;
use crate::machine::Words;

/// The value of a vector register as 64-bit vector lanes, least significant first.
pub(super) type Vector<W> = Vec<<W as Words>::Word>;

impl<W: Words> Step<'_, '_, W> {
    /// Executes a vector instruction, or returns `false` if the model has no such vector
    /// instruction.
    pub(super) fn vector(&mut self) -> Result<bool> {
        let (mnemonic, zero) = (self.instruction.mnemonic(), self.constant(0));
        let result = match mnemonic {
            M::Movaps | M::Movapd | M::Movups | M::Movdqa | M::Movdqu => self.read_lanes(1)?,
            M::Vmovaps | M::Vmovups | M::Vmovdqa | M::Vmovdqu => self.read_lanes(1)?,
            M::Vmovdqa64 | M::Vmovdqu64 => self.read_lanes(1)?,
            M::Movd | M::Movq | M::Vmovd | M::Vmovq => {
                let (word, bits) = (self.read_lanes(1)?.remove(0), self.bits(0).min(self.bits(1)));
                let word = self.machine.words.low(&word, bits.min(64));
                if self.bits(0) < 128 {
                    return self.write(0, &word).map(|()| true);
                }
                vec![word, zero]
            }
            M::Movlps if !self.is_memory(0) => vec![self.read(1)?, self.read_lanes(0)?.remove(1)],
            M::Movsd if self.bits(0) == 128 && self.bits(1) == 128 => {
                vec![self.read_lanes(1)?.remove(0), self.read_lanes(0)?.remove(1)]
            }
            M::Vzeroupper | M::Vzeroall => {
                let first_lane = if mnemonic == M::Vzeroall { 0 } else { 2 };
                let registers = self.machine.registers[VECTORS..].chunks_mut(4).take(16);
                registers.for_each(|register| register[first_lane..].fill(zero.clone()));
                return Ok(true);
            }
            M::Pextrw => {
                let (source, index) = (self.read_lanes(1)?, self.instruction.immediate8() % 8);
                let element = self.machine.words.elements(&source, 16).remove(index.into());
                return self.write(0, &element).map(|()| true);
            }
            M::Pmovmskb | M::Vpmovmskb => return self.gather_signs(8),
            M::Movmskps | M::Vmovmskps => return self.gather_signs(32),
            _ => match self.elementwise()? {
                Some(result) => result,
                None => match self.shuffled()? {
                    Some(result) => result,
                    None => return Ok(false),
                },
            },
        };
        self.write_lanes(result).map(|()| true)
    }

    /// Collects the top bit of each element in a general-purpose register, as PMOVMSKB does.
    fn gather_signs(&mut self, bits: usize) -> Result<bool> {
        let (source, zero, words) =
            (self.read_lanes(1)?, self.constant(0), &mut self.machine.words);
        let signs = words.elements(&source, bits).iter().rfold(zero, |high, element| {
            let sign = words.extract(element, bits - 1, 1);
            words.join(&high, &sign, 1)
        });
        self.write(0, &signs).map(|()| true)
    }

    pub(super) fn has_immediate(&self) -> bool {
        self.instruction.op_kind(self.instruction.op_count() - 1) == OpKind::Immediate8
    }

    /// Reads the instruction's last two vector operands. In the SSE forms, the first of the two is
    /// also the destination.
    pub(super) fn sources(&mut self) -> Result<[Vector<W>; 2]> {
        let second = self.instruction.op_count() - 1 - u32::from(self.has_immediate());
        let cancels = matches!(
            self.instruction.mnemonic(),
            M::Pxor | M::Xorps | M::Vpxor | M::Vpxorq | M::Pcmpeqd | M::Vpcmpeqd
        );
        if cancels && self.are_same(second - 1, second) {
            let zeros = vec![self.constant(0); self.bits(0) / 64];
            return Ok([zeros.clone(), zeros]);
        }
        Ok([self.read_lanes(second - 1)?, self.read_lanes(second)?])
    }
}

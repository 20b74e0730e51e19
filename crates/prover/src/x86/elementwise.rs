//! The x86-64 vector instructions that compute each element of the result from the sources'
//! elements at the same position.

use iced_x86::Mnemonic as M;
use miette::Result;

use super::Step;
use super::vector::Vector;
use crate::machine::Bitwise::{And, Or, Xor};
use crate::machine::{Words, ones};

#[derive(Clone, Copy)]
enum Shift {
    Left,
    Right,
    Arithmetic,
    RotateLeft,
}

impl<W: Words> Step<'_, '_, W> {
    /// Computes the result of an element-wise vector instruction, or returns `None` for any other
    /// instruction.
    pub(super) fn elementwise(&mut self) -> Result<Option<Vector<W>>> {
        let (mnemonic, zero) = (self.instruction.mnemonic(), self.constant(0));
        Ok(Some(match mnemonic {
            M::Pand | M::Andps | M::Vpand => {
                self.each(64, |words, a, b| words.bitwise(And, a, b))?
            }
            M::Por | M::Orps | M::Vpor => self.each(64, |words, a, b| words.bitwise(Or, a, b))?,
            M::Pxor | M::Xorps | M::Vpxor | M::Vpxorq => {
                self.each(64, |words, a, b| words.bitwise(Xor, a, b))?
            }
            M::Pandn | M::Andnps | M::Vpandn => self.each(64, |words, a, b| {
                let not_a = words.not(a, 64);
                words.bitwise(And, &not_a, b)
            })?,
            M::Vpternlogq => {
                let ([b, c], table) = (self.sources()?, self.instruction.immediate8().into());
                let lanes = self.read_lanes(0)?.into_iter().zip(b).zip(c);
                lanes
                    .map(|((a, b), c)| look_up(&mut self.machine.words, table, &[a, b, c]))
                    .collect()
            }

            M::Paddb => self.sums(8)?,
            M::Paddw | M::Vpaddw => self.sums(16)?,
            M::Paddd | M::Vpaddd => self.sums(32)?,
            M::Paddq | M::Vpaddq => self.sums(64)?,
            M::Psubw | M::Vpsubw => self.differences(16)?,
            M::Psubd => self.differences(32)?,
            M::Psubq | M::Vpsubq => self.differences(64)?,

            M::Pmullw | M::Vpmullw => {
                self.each(16, |words, a, b| words.mul(a, b, 16)[1].clone())?
            }
            M::Pmulhw => self.each(16, |words, a, b| words.signed_mul(a, b, 16)[0].clone())?,
            M::Vpmulhrsw => self.each(16, |words, a, b| {
                let (product, half) = (words.wide_signed_mul(a, b, 16), words.constant(1 << 14));
                let rounded = words.sum(&product, &half, 32);
                words.extract(&rounded, 15, 16)
            })?,
            M::Pmaddwd | M::Vpmaddwd => self.each(32, |words, a, b| {
                let [a, b] = [a, b].map(|pair| words.split(pair, 16));
                let [high, low] = [0, 1].map(|i| words.wide_signed_mul(&a[i], &b[i], 16));
                words.sum(&high, &low, 32)
            })?,
            M::Pmuludq | M::Vpmuludq => self.each(64, |words, a, b| {
                let [a, b] = [a, b].map(|lane| words.low(lane, 32));
                words.mul(&a, &b, 64)[1].clone()
            })?,
            M::Vpmadd52luq | M::Vpmadd52huq => {
                let halves = self.each(64, |words, a, b| {
                    let [a, b] = [a, b].map(|lane| words.low(lane, 52));
                    words.mul(&a, &b, 52)[usize::from(mnemonic == M::Vpmadd52luq)].clone()
                })?;
                let sums = self.read_lanes(0)?.into_iter().zip(halves);
                sums.map(|(sum, half)| self.machine.words.sum(&sum, &half, 64)).collect()
            }

            M::Pcmpeqb | M::Vpcmpeqb => self.equal_elements(8)?,
            M::Pcmpeqd | M::Vpcmpeqd => self.equal_elements(32)?,

            M::Psllw | M::Vpsllw => return self.shifted(Shift::Left, 16, &zero),
            M::Pslld | M::Vpslld => return self.shifted(Shift::Left, 32, &zero),
            M::Psllq | M::Vpsllq => return self.shifted(Shift::Left, 64, &zero),
            M::Psrlw | M::Vpsrlw => return self.shifted(Shift::Right, 16, &zero),
            M::Psrld | M::Vpsrld => return self.shifted(Shift::Right, 32, &zero),
            M::Psrlq | M::Vpsrlq => return self.shifted(Shift::Right, 64, &zero),
            M::Psraw | M::Vpsraw => return self.shifted(Shift::Arithmetic, 16, &zero),
            M::Psrad | M::Vpsrad => return self.shifted(Shift::Arithmetic, 32, &zero),
            M::Vprolq => return self.shifted(Shift::RotateLeft, 64, &zero),
            _ => return Ok(None),
        }))
    }

    fn sums(&mut self, bits: usize) -> Result<Vector<W>> {
        self.each(bits, |words, a, b| words.sum(a, b, bits))
    }

    fn differences(&mut self, bits: usize) -> Result<Vector<W>> {
        self.each(bits, |words, a, b| words.difference(a, b, bits))
    }

    fn equal_elements(&mut self, bits: usize) -> Result<Vector<W>> {
        let (zero, mask) = (self.constant(0), self.constant(ones(bits)));
        self.each(bits, |words, a, b| {
            let difference = words.bitwise(Xor, a, b);
            let equal = words.is_zero(&difference);
            words.select(&equal, &zero, &mask)
        })
    }

    /// Shifts or rotates each element. Returns `None` unless the count is an immediate below the
    /// element's width, since the model has no other form.
    fn shifted(&mut self, shift: Shift, bits: usize, zero: &W::Word) -> Result<Option<Vector<W>>> {
        let count = usize::from(self.instruction.immediate8());
        if !self.has_immediate() || count >= bits {
            return Ok(None);
        }
        let source = self.read_lanes(self.instruction.op_count() - 2)?;
        let words = &mut self.machine.words;
        let shifted = words.elements(&source, bits).into_iter().map(|element| match shift {
            Shift::Left => words.funnel(&element, zero, bits - count, bits),
            Shift::Right => words.funnel(zero, &element, count, bits),
            Shift::Arithmetic => words.signed_shift(&element, bits, count, bits),
            Shift::RotateLeft => words.funnel(&element, &element, bits - count, bits),
        });
        let shifted: Vec<_> = shifted.collect();
        Ok(Some(words.lanes(&shifted, bits)))
    }

    fn each(
        &mut self,
        bits: usize,
        operation: impl Fn(&mut W, &W::Word, &W::Word) -> W::Word,
    ) -> Result<Vector<W>> {
        let (sources, words) = (self.sources()?, &mut self.machine.words);
        let [a, b] = sources.map(|source| words.elements(&source, bits));
        let results: Vec<_> = a.iter().zip(&b).map(|(a, b)| operation(words, a, b)).collect();
        Ok(words.lanes(&results, bits))
    }
}

/// Applies a truth table to `inputs` at each bit position, as `vpternlog` does. The first input
/// gives the highest bit of the index into `table`.
fn look_up<W: Words>(words: &mut W, table: u64, inputs: &[W::Word]) -> W::Word {
    let [first, rest @ ..] = inputs else { return words.constant(table.wrapping_neg()) };
    let half = 1 << rest.len();
    let [if_clear, if_set] = [table & ones(half), table >> half];
    let [a, b] = [if_clear, if_set].map(|table| look_up(words, table, rest));
    match if_clear ^ if_set {
        0 => a,
        differences if differences == ones(half) => words.bitwise(Xor, first, &a),
        _ => words.blend(first, &b, &a),
    }
}

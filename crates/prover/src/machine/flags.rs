//! The condition flags. Each flag is evaluated lazily, when an instruction reads it.

use miette::{Result, bail};

use super::Bitwise::{And, Xor};
use super::Words;

/// The four condition flags that x86-64 and Arm64 have in common.
#[derive(Clone)]
pub struct Flags<Word> {
    pub(crate) carry: Flag<Word>,
    pub(crate) zero: Flag<Word>,
    pub(crate) sign: Flag<Word>,
    pub(crate) overflow: Flag<Word>,
}

#[derive(Clone)]
pub(crate) enum Flag<Word> {
    /// The flag's value is unknown, but depends on no secret. Reading the flag is an error.
    Unset,
    /// The CPU's manual or the model leaves the flag undefined, so it may hold a secret. Reading
    /// the flag is an error.
    Undefined,
    /// The flag is the bit of this word at this position.
    Bit(Word, usize),
    IsZero(Word),
    /// The flag is set if `a` equals `b`, where the words are `[a, b, a - b]`.
    AreEqual([Word; 3]),
    /// The flag is set if the addition `[a, b, sum]` overflowed as signed numbers. The second field
    /// is the position of the sign bit.
    SumOverflow([Word; 3], usize),
    /// The flag is set if the subtraction `[a, b, difference]` overflowed as signed numbers. The
    /// second field is the position of the sign bit.
    DifferenceOverflow([Word; 3], usize),
}

impl<Word: Clone> Flag<Word> {
    pub(crate) fn value<W: Words<Word = Word>>(&self, words: &mut W) -> Result<Word> {
        // Two pointers into one region are in the same half of the address space, so their
        // difference cannot overflow.
        if let Self::DifferenceOverflow([a, b, difference], 63) = self
            && words.address(a).and(words.address(b)).and(words.known(difference)).is_some()
        {
            return Ok(words.constant(0));
        }
        let mut overflow = |operands: &[Word; 3], top: usize, order: [usize; 3]| {
            let [odd_one, x, y] = order.map(|i| words.extract(&operands[i], top, 1));
            let [x, y] = [x, y].map(|sign| words.bitwise(Xor, &odd_one, &sign));
            words.bitwise(And, &x, &y)
        };
        Ok(match self {
            Self::Unset | Self::Undefined => bail!("it reads a flag that is undefined"),
            Self::SumOverflow(operands, top) => overflow(operands, *top, [2, 0, 1]),
            Self::DifferenceOverflow(operands, top) => overflow(operands, *top, [0, 1, 2]),
            Self::Bit(word, position) => words.extract(word, *position, 1),
            Self::AreEqual([a, b, _]) if words.differ(a, b) => words.constant(0),
            Self::IsZero(word) | Self::AreEqual([_, _, word]) => words.is_zero(word),
        })
    }
}

impl<Word: Clone> Flags<Word> {
    pub(crate) fn all(flag: Flag<Word>) -> Self {
        Self { carry: flag.clone(), zero: flag.clone(), sign: flag.clone(), overflow: flag }
    }

    pub(crate) fn are_public<W: Words<Word = Word>>(&self, words: &mut W) -> bool {
        [&self.carry, &self.zero, &self.sign, &self.overflow].into_iter().all(|flag| match flag {
            Flag::Unset => true,
            // x86-64 sets the parity flag along with the zero flag, and parity reveals more of the
            // result. So the whole result must be public.
            Flag::IsZero(result) | Flag::AreEqual([_, _, result]) => words.is_public(result),
            _ => flag.value(words).is_ok_and(|bit| words.is_public(&bit)),
        })
    }

    /// Returns the flags after an instruction that sets the zero and sign flags from its `result`.
    pub(crate) fn after(
        result: &Word,
        bits: usize,
        carry: Flag<Word>,
        overflow: Flag<Word>,
    ) -> Self {
        Self {
            carry,
            overflow,
            zero: Flag::IsZero(result.clone()),
            sign: Flag::Bit(result.clone(), bits - 1),
        }
    }
}

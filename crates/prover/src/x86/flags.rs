//! The condition flags, each worked out only when it is read.

use iced_x86::ConditionCode;
use miette::{Result, bail};

use crate::machine::Bitwise::{And, Or, Xor};
use crate::machine::Words;

#[derive(Clone)]
pub struct Flags<Word> {
    pub(crate) carry: Flag<Word>,
    pub(crate) zero: Flag<Word>,
    pub(crate) sign: Flag<Word>,
    pub(crate) overflow: Flag<Word>,
}

#[derive(Clone)]
pub(crate) enum Flag<Word> {
    /// Undefined by the manual, or left so by the model. Reading it is an error.
    Undefined,
    /// One bit of a word.
    Bit(Word, usize),
    IsZero(Word),
    /// Whether the top bits of `[a, b, sum]`, at this position, show a signed overflow.
    SumOverflow([Word; 3], usize),
    /// The same for `[a, b, difference]`.
    DifferenceOverflow([Word; 3], usize),
}

impl<Word> Default for Flags<Word> {
    fn default() -> Self {
        use Flag::Undefined;
        Self { carry: Undefined, zero: Undefined, sign: Undefined, overflow: Undefined }
    }
}

impl<Word: Clone> Flag<Word> {
    pub(crate) fn value<W: Words<Word = Word>>(&self, words: &mut W) -> Result<Word> {
        let mut overflow = |operands: &[Word; 3], top: usize, order: [usize; 3]| {
            let [odd_one, x, y] = order.map(|i| words.extract(&operands[i], top, 1));
            let [x, y] = [x, y].map(|sign| words.bitwise(Xor, &odd_one, &sign));
            words.bitwise(And, &x, &y)
        };
        Ok(match self {
            Self::Undefined => bail!("it reads a flag that is undefined"),
            Self::SumOverflow(operands, top) => overflow(operands, *top, [2, 0, 1]),
            Self::DifferenceOverflow(operands, top) => overflow(operands, *top, [0, 1, 2]),
            Self::Bit(word, position) => words.extract(word, *position, 1),
            Self::IsZero(word) => words.is_zero(word),
        })
    }
}

impl<Word: Clone> Flags<Word> {
    /// The flags after an instruction whose result sets the zero and sign flags.
    pub(super) fn after(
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

    /// 1 if the condition holds, or else 0.
    pub(super) fn test<W: Words<Word = Word>>(
        &self,
        words: &mut W,
        condition: ConditionCode,
    ) -> Result<Word> {
        use ConditionCode::*;
        let mut either = |operation, first, second| -> Result<Word> {
            let (first, second) = (self.test(words, first)?, self.test(words, second)?);
            Ok(words.bitwise(operation, &first, &second))
        };
        let opposite = match condition {
            be => return either(Or, b, e),
            l => return either(Xor, s, o),
            le => return either(Or, l, e),
            b => return self.carry.value(words),
            e => return self.zero.value(words),
            s => return self.sign.value(words),
            o => return self.overflow.value(words),
            a => be,
            ge => l,
            g => le,
            ae => b,
            ne => e,
            ns => s,
            no => o,
            p | np | None => bail!("the model has no parity flag"),
        };
        let opposite = self.test(words, opposite)?;
        Ok(words.not(&opposite, 1))
    }
}

//! The x86-64 condition codes, as functions of the flags.

use iced_x86::ConditionCode;
use miette::{Result, bail};

use crate::machine::Bitwise::{Or, Xor};
use crate::machine::Words;
pub(crate) use crate::machine::{Flag, Flags};

impl<Word: Clone> Flags<Word> {
    /// Evaluates a condition code, and returns 1 if the condition holds and 0 otherwise.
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

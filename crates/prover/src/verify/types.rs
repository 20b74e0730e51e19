//! The types in an assembly routine's specification, which say how an integer is stored in memory.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use miette::Result;

use crate::logic::{Claim, Poly, Range, pow2};
use crate::machine::{Algebra, Isa, Machine};

/// The type of a value in an assembly routine's specification: an integer in a range, stored with
/// one limb in each 64-bit word, least significant first. If the range includes negative numbers,
/// the last limb is in two's complement.
#[derive(Clone)]
pub struct Type {
    pub(crate) name: &'static str,
    pub(crate) range: Range,
    pub(crate) limbs: usize,
    radix: usize,
}

/// How an arbitrary value is split into variables. A shift or mask is exact where it falls between
/// two variables, but each extra variable slows the search.
#[derive(Clone, Copy)]
pub enum Form {
    /// One variable stands for the whole value.
    Whole,
    /// Each byte of the value is a separate variable.
    Bytes,
    /// Each bit of the value is a separate variable.
    Bits,
}

impl Type {
    /// Defines a type of `limbs` limbs, in which limb i has weight 2^(radix i). Error messages
    /// describe the type by `name`.
    pub fn new(name: &'static str, range: Range, limbs: usize, radix: usize) -> Self {
        let top = range.shifted_right(radix * (limbs - 1));
        let word = if range.low < IBig::ZERO {
            Range::new(i64::MIN, i64::MAX)
        } else {
            Range::below(pow2(64))
        };
        assert!(top.within(&word), "{name} does not fit its limbs");
        Self { name, range, limbs, radix }
    }

    /// Defines a type that is stored in a single 64-bit word.
    pub fn word(name: &'static str, range: Range) -> Self {
        Self::new(name, range, 1, 64)
    }

    /// Returns the range of the integers that belong to this type.
    pub fn range(&self) -> &Range {
        &self.range
    }

    /// Returns an arbitrary value of this type. `form` says whether it is one new variable, or is
    /// built from a new variable for each byte or each bit.
    pub(crate) fn any(&self, algebra: &mut Algebra, form: Form) -> Poly {
        let width = match form {
            Form::Whole => return algebra.theory.any(self.range.clone()),
            Form::Bytes => 8,
            Form::Bits => 1,
        };
        assert!(self.range.low.is_zero(), "{} has no plain bits", self.name);
        let bits = self.range.high.bit_len();
        let digit = |at| algebra.theory.any(Range::below(pow2(width.min(bits - at)))) * pow2(at);
        let value: Poly = (0..bits).step_by(width).map(digit).sum();
        algebra.theory.assume(Claim::at_most(&value, &self.range.high));
        value
    }

    pub(crate) fn encode(&self, algebra: &mut Algebra, value: &Poly) -> Vec<Poly> {
        let (mut words, mut rest) = (Vec::new(), value.clone());
        for _ in 1..self.limbs {
            let [high, limb] = algebra.divide(&rest, self.radix);
            words.push(limb);
            rest = high;
        }
        words.push(algebra.wrap(&rest, 64));
        words
    }

    /// Returns the integer that `words` represent, and the claims that each word below the top fits
    /// in a limb.
    pub(crate) fn decode(&self, algebra: &mut Algebra, words: &[Poly]) -> (Poly, Vec<Claim>) {
        let (top, lower) = words.split_last().expect("a type has a limb");
        let top = if self.range.low < IBig::ZERO { algebra.signed(top, 64) } else { top.clone() };
        let value = lower.iter().rfold(top, |high, limb| high * pow2(self.radix) + limb);
        (value, lower.iter().map(|limb| Claim::at_most(limb, pow2(self.radix) - 1)).collect())
    }

    pub(crate) fn load<I: Isa>(
        &self,
        machine: &mut Machine<I, Algebra>,
        address: u64,
    ) -> Result<Vec<Poly>> {
        (0..self.limbs as u64).map(|i| machine.load(address + 8 * i, 8)).collect()
    }

    /// Stores `value` at `address` in this type's limbs, even in a buffer that the code may only
    /// read.
    pub(crate) fn put<I: Isa>(
        &self,
        machine: &mut Machine<I, Algebra>,
        address: u64,
        value: &Poly,
    ) {
        let words = self.encode(&mut machine.words, value);
        machine.memory.cells.extend((address..).step_by(8).zip(words));
    }

    /// Proves that `words` hold a value of this type, and returns that value.
    pub(crate) fn checked(
        &self,
        algebra: &mut Algebra,
        words: &[Poly],
        what: &str,
    ) -> Result<Poly> {
        let (value, limbs) = self.decode(algebra, words);
        let claims = limbs.into_iter().chain(self.range.holds(&value));
        super::prove_all(&algebra.theory, claims, &format!("{what} is {}", self.name))?;
        Ok(value)
    }
}

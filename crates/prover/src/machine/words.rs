//! The operations on machine words, such as addition and shifts, from which the model of every
//! instruction is built.

use std::ops::Range;

/// The size of a page in bytes. The proofs assume that nothing is loaded within a page of either
/// end of the address space, or of its middle. So a pointer that is less than a page outside its
/// region has not wrapped around or changed its sign, and is not null.
pub const PAGE: u64 = 4096;

/// A bitwise operation on two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bitwise {
    /// Bitwise AND of the two words.
    And,
    /// Bitwise inclusive OR of the two words.
    Or,
    /// Bitwise exclusive OR of the two words.
    Xor,
}

impl Bitwise {
    pub(crate) fn function(self) -> fn(u64, u64) -> u64 {
        match self {
            Self::And => |a, b| a & b,
            Self::Or => |a, b| a | b,
            Self::Xor => |a, b| a ^ b,
        }
    }
}

/// Returns the address at `offset` from the start of `region`, or `None` if that address is a page
/// or more outside the region.
pub(super) fn address_near(region: &Range<u64>, offset: i64) -> Option<u64> {
    let reach = 1 - PAGE as i64..(region.end - region.start + PAGE) as i64;
    reach.contains(&offset).then(|| region.start.wrapping_add_signed(offset))
}

/// Returns the mask whose low `bits` bits are set, for `bits` from 0 to 64.
pub fn ones(bits: usize) -> u64 {
    ((1u128 << bits) - 1) as u64
}

/// A way to represent unsigned words of up to 64 bits during symbolic execution (for example as
/// polynomials), with arithmetic on them. Operands must be below 2^`bits`, and results are too. A
/// pair of results is `[high, low]`.
pub trait Words: Clone {
    /// The symbolic value of one machine word, such as a polynomial or 64 wires of a circuit.
    type Word: Clone + PartialEq;
    /// The most instructions that a run may execute before it fails for not returning.
    const MAX_STEPS: usize;

    /// Returns the word that always has this value.
    fn constant(&mut self, value: u64) -> Self::Word;
    /// Returns a word of `bits` bits that may have any value, and may be secret.
    fn unknown(&mut self, bits: usize) -> Self::Word;
    /// Returns an arbitrary word that stands for what a register or memory held before the code
    /// ran.
    fn uninitialised(&mut self) -> Self::Word;
    /// Returns an arbitrary word that may have been computed from `sources` and from public data.
    fn derived_from(&mut self, sources: &[Self::Word]) -> Self::Word;
    /// Returns a pointer to the start of `region`, whose real address may be any multiple of
    /// `alignment`.
    fn pointer(&mut self, region: Range<u64>, alignment: u64) -> Self::Word;
    /// Returns the word's value if it is known to be the same for all inputs.
    fn known(&self, word: &Self::Word) -> Option<u64>;
    /// Returns the address in the modelled memory that the word points to, if the word is at a
    /// fixed offset from a result of `pointer`.
    fn address(&self, word: &Self::Word) -> Option<u64>;

    /// Computes `a + b + carry` in `bits` bits, and returns the carry out and then the sum.
    fn add(
        &mut self,
        a: &Self::Word,
        b: &Self::Word,
        carry: &Self::Word,
        bits: usize,
    ) -> [Self::Word; 2];
    /// Computes `a - b - borrow` in `bits` bits, and returns the borrow out and then the
    /// difference.
    fn sub(
        &mut self,
        a: &Self::Word,
        b: &Self::Word,
        borrow: &Self::Word,
        bits: usize,
    ) -> [Self::Word; 2];
    /// Returns the high and the low half of the unsigned product `a * b`.
    fn mul(&mut self, a: &Self::Word, b: &Self::Word, bits: usize) -> [Self::Word; 2];
    /// Returns the high and the low half of the product `a * b`, all in two's complement.
    fn signed_mul(&mut self, a: &Self::Word, b: &Self::Word, bits: usize) -> [Self::Word; 2];
    /// Shifts the `bits`-bit number `a` right arithmetically by `by` places, and sign-extends or
    /// truncates the result to `result_bits` bits.
    fn signed_shift(
        &mut self,
        a: &Self::Word,
        bits: usize,
        by: usize,
        result_bits: usize,
    ) -> Self::Word;
    /// Splits `a` at bit `at`, and returns the high part, shifted down, and then the low part.
    fn split(&mut self, a: &Self::Word, at: usize) -> [Self::Word; 2];
    /// Returns `high << at | low`, where `low` is below 2^at. This is the reverse of `split`.
    fn join(&mut self, high: &Self::Word, low: &Self::Word, at: usize) -> Self::Word;
    /// Returns the bitwise AND, OR or XOR of `a` and `b`.
    fn bitwise(&mut self, operation: Bitwise, a: &Self::Word, b: &Self::Word) -> Self::Word;
    /// Returns 1 if `a` is zero, and otherwise 0.
    fn is_zero(&mut self, a: &Self::Word) -> Self::Word;
    /// Returns `a` if `bit` is 0, and `b` if `bit` is 1.
    fn select(&mut self, bit: &Self::Word, a: &Self::Word, b: &Self::Word) -> Self::Word;

    /// Returns whether the word is sure to depend on no secret.
    fn is_public(&self, _: &Self::Word) -> bool {
        false
    }

    /// Returns whether two symbolic words are sure to differ. An implementation may know this even
    /// when it knows nothing about the result of subtracting them.
    fn differ(&self, _: &Self::Word, _: &Self::Word) -> bool {
        false
    }

    /// Returns the lowest and the highest address in the modelled memory that the word may point
    /// to. Both must be less than a page outside one region (a buffer, the stack or the program).
    fn addresses(&self, _: &Self::Word) -> Option<(u64, u64)> {
        None
    }

    /// Returns whether the word may depend on a result of `uninitialised`, which could be a secret
    /// that the caller left behind.
    fn depends_on_uninitialised(&self, _: &Self::Word) -> bool {
        true
    }

    /// Returns `a + b` mod 2^bits.
    fn sum(&mut self, a: &Self::Word, b: &Self::Word, bits: usize) -> Self::Word {
        let zero = self.constant(0);
        let [_, sum] = self.add(a, b, &zero, bits);
        sum
    }

    /// Returns `a - b` mod 2^bits.
    fn difference(&mut self, a: &Self::Word, b: &Self::Word, bits: usize) -> Self::Word {
        let zero = self.constant(0);
        let [_, difference] = self.sub(a, b, &zero, bits);
        difference
    }

    /// Returns the signed product `a * b` as one two's complement word of `2 * bits` bits.
    fn wide_signed_mul(&mut self, a: &Self::Word, b: &Self::Word, bits: usize) -> Self::Word {
        let [high, low] = self.signed_mul(a, b, bits);
        self.join(&high, &low, bits)
    }

    /// Returns `a + distance` mod 2^64.
    fn offset(&mut self, a: &Self::Word, distance: u64) -> Self::Word {
        let distance = self.constant(distance);
        self.sum(a, &distance, 64)
    }

    /// Returns the low half of `a * b`, which is the same for signed and unsigned operands.
    fn low_mul(&mut self, a: &Self::Word, b: &Self::Word, bits: usize) -> Self::Word {
        let [_, low] = self.mul(a, b, bits);
        low
    }

    /// Returns the low `bits` bits of `a`.
    fn low(&mut self, a: &Self::Word, bits: usize) -> Self::Word {
        let [_, low] = self.split(a, bits);
        low
    }

    /// Returns the field of `a` that has `bits` bits and starts at bit `from`.
    fn extract(&mut self, a: &Self::Word, from: usize, bits: usize) -> Self::Word {
        let [high, _] = self.split(a, from);
        self.low(&high, bits)
    }

    /// Returns `a` with `value` in the field that has `bits` bits and starts at bit `from`.
    fn insert(
        &mut self,
        a: &Self::Word,
        from: usize,
        bits: usize,
        value: &Self::Word,
    ) -> Self::Word {
        let [rest, below] = self.split(a, from);
        let [above, _] = self.split(&rest, bits);
        let rest = self.join(&above, value, bits);
        self.join(&rest, &below, from)
    }

    /// Returns `a` with its low `bits` bits flipped.
    fn not(&mut self, a: &Self::Word, bits: usize) -> Self::Word {
        let ones = self.constant(ones(bits));
        self.bitwise(Bitwise::Xor, a, &ones)
    }

    /// Performs a funnel shift: concatenates `high` and `low`, which have `bits` bits each, and
    /// returns the `bits` bits that start at bit `from`. Every logical shift and rotation is a
    /// special case.
    fn funnel(
        &mut self,
        high: &Self::Word,
        low: &Self::Word,
        from: usize,
        bits: usize,
    ) -> Self::Word {
        let ([_, top], [bottom, _]) = (self.split(high, from), self.split(low, from));
        self.join(&top, &bottom, bits - from)
    }

    /// Returns the bits of `set` where `mask` has ones, and the bits of `clear` elsewhere.
    fn blend(&mut self, mask: &Self::Word, set: &Self::Word, clear: &Self::Word) -> Self::Word {
        let others = self.not(mask, 64);
        let set = self.bitwise(Bitwise::And, mask, set);
        let clear = self.bitwise(Bitwise::And, &others, clear);
        self.bitwise(Bitwise::Or, &set, &clear)
    }

    /// Splits 64-bit vector lanes into elements of `bits` bits, least significant first.
    fn elements(&mut self, lanes: &[Self::Word], bits: usize) -> Vec<Self::Word> {
        let mut elements = Vec::with_capacity(lanes.len() * 64 / bits);
        for lane in lanes {
            let mut rest = lane.clone();
            for _ in 1..64 / bits {
                let [high, low] = self.split(&rest, bits);
                elements.push(low);
                rest = high;
            }
            elements.push(rest);
        }
        elements
    }

    /// Packs elements of `bits` bits into 64-bit vector lanes. This is the reverse of `elements`.
    fn lanes(&mut self, elements: &[Self::Word], bits: usize) -> Vec<Self::Word> {
        let lanes = elements.chunks(64 / bits).filter_map(|elements| {
            elements.iter().rev().cloned().reduce(|high, low| self.join(&high, &low, bits))
        });
        lanes.collect()
    }
}

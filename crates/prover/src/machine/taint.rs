//! Words in which each bit is either known or not.
//!
//! A run that starts with all inputs unknown, and never needs the value of an unknown bit, takes
//! the same path and touches the same addresses for every input. With no unknown bit at all this
//! is an ordinary emulator.

use super::{Bitwise, Words, ones};

/// The reading of words as [`Tainted`] numbers.
#[derive(Clone, Copy)]
pub struct Taint;

/// A word with some bits unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tainted {
    /// The known bits; the others are zero here.
    pub(crate) value: u64,
    pub(crate) unknown: u64,
    /// The unknown bits that may depend on a secret.
    pub(crate) secret: u64,
}

impl Tainted {
    /// `value` in `bits` bits, or all of them unknown if anything in `sources` is.
    fn computed(value: u128, bits: usize, sources: &[&Self]) -> Self {
        let spread = |mask: fn(&Self) -> u64| {
            if sources.iter().any(|source| mask(source) != 0) { ones(bits) } else { 0 }
        };
        let (unknown, secret) = (spread(|word| word.unknown), spread(|word| word.secret));
        Self { value: value as u64 & ones(bits) & !unknown, unknown, secret }
    }

    fn halves(value: u128, [high_bits, bits]: [usize; 2], sources: &[&Self]) -> [Self; 2] {
        [Self::computed(value >> bits, high_bits, sources), Self::computed(value, bits, sources)]
    }

    /// Applies something that only moves bits.
    fn moved(&self, movement: impl Fn(u128) -> u128) -> Self {
        let [value, unknown, secret] =
            [self.value, self.unknown, self.secret].map(|bits| movement(bits.into()) as u64);
        Self { value, unknown, secret }
    }
}

fn signed(value: u128, bits: usize) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

impl Words for Taint {
    type Word = Tainted;
    const MOST_STEPS: usize = 5_000_000;

    fn constant(&mut self, value: u64) -> Tainted {
        Tainted { value, ..Tainted::default() }
    }

    fn unknown(&mut self, bits: usize) -> Tainted {
        Tainted { value: 0, unknown: ones(bits), secret: ones(bits) }
    }

    fn uninitialised(&mut self) -> Tainted {
        Tainted { unknown: u64::MAX, ..Tainted::default() }
    }

    fn known(&self, word: &Tainted) -> Option<u64> {
        (word.unknown == 0).then_some(word.value)
    }

    fn address(&self, word: &Tainted) -> Option<u64> {
        self.known(word)
    }

    fn add(&mut self, a: &Tainted, b: &Tainted, carry: &Tainted, bits: usize) -> [Tainted; 2] {
        let sum = a.value as u128 + b.value as u128 + carry.value as u128;
        Tainted::halves(sum, [1, bits], &[a, b, carry])
    }

    fn sub(&mut self, a: &Tainted, b: &Tainted, borrow: &Tainted, bits: usize) -> [Tainted; 2] {
        let difference = a.value as i128 - b.value as i128 - borrow.value as i128;
        Tainted::halves(difference as u128, [1, bits], &[a, b, borrow])
    }

    fn mul(&mut self, a: &Tainted, b: &Tainted, bits: usize) -> [Tainted; 2] {
        Tainted::halves(a.value as u128 * b.value as u128, [bits; 2], &[a, b])
    }

    fn signed_mul(&mut self, a: &Tainted, b: &Tainted, bits: usize) -> [Tainted; 2] {
        let product = signed(a.value.into(), bits) * signed(b.value.into(), bits);
        Tainted::halves(product as u128, [bits; 2], &[a, b])
    }

    fn signed_shift(&mut self, a: &Tainted, bits: usize, by: usize, result_bits: usize) -> Tainted {
        a.moved(|word| (signed(word, bits) >> by) as u128 & u128::from(ones(result_bits)))
    }

    fn split(&mut self, a: &Tainted, at: usize) -> [Tainted; 2] {
        [a.moved(|word| word >> at), a.moved(|word| word & u128::from(ones(at)))]
    }

    fn join(&mut self, high: &Tainted, low: &Tainted, at: usize) -> Tainted {
        self.bitwise(Bitwise::Or, &high.moved(|word| word << at), low)
    }

    fn bitwise(&mut self, operation: Bitwise, a: &Tainted, b: &Tainted) -> Tainted {
        // A known 0 decides an AND, and a known 1 an OR.
        let decided = |word: &Tainted| match operation {
            Bitwise::And => !(word.value | word.unknown),
            Bitwise::Or => word.value,
            Bitwise::Xor => 0,
        };
        let unknown = (a.unknown | b.unknown) & !(decided(a) | decided(b));
        let value = operation.function()(a.value, b.value) & !unknown;
        Tainted { value, unknown, secret: (a.secret | b.secret) & unknown }
    }

    fn is_zero(&mut self, a: &Tainted) -> Tainted {
        Tainted::computed((a.value == 0).into(), 1, &[a])
    }

    fn select(&mut self, bit: &Tainted, a: &Tainted, b: &Tainted) -> Tainted {
        match self.known(bit) {
            Some(0) => *a,
            Some(_) => *b,
            None => {
                let unknown = a.unknown | b.unknown | (a.value ^ b.value);
                let secret = if bit.secret == 0 { a.secret | b.secret } else { unknown };
                Tainted { value: a.value & !unknown, unknown, secret }
            }
        }
    }
}

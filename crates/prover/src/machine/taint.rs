//! Taint tracking: each bit of a word is known, unknown but public, or secret.
//!
//! A run that starts with all inputs unknown, and never needs the value of an unknown bit, takes
//! the same path and touches the same addresses for every input. With no unknown bit at all, this
//! is an ordinary emulator.
//!
//! A pointer's bits are unknown too, except those that its alignment fixes. The pointer's region
//! and offset are kept beside its bits, and survive only the operations that move it by a known
//! distance.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::words::address_near;
use super::{Bitwise, Words, ones};

/// The representation of words for symbolic execution that tracks which bits are unknown or secret.
/// Each word is a [`Tainted`].
#[derive(Clone, Default)]
pub struct Taint {
    /// The address range and the alignment of each region (such as a buffer or the stack) that a
    /// pointer can point into. A `None` entry only reserves an index to identify an opaque word
    /// that is not a pointer.
    regions: Vec<Option<(Range<u64>, u64)>>,
    leftovers: FxHashMap<u64, Tainted>,
}

/// A 64-bit word in taint tracking, in which each bit is known, unknown but public, or secret.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tainted {
    /// The values of the known bits. Unknown bits are zero here.
    pub(crate) value: u64,
    pub(crate) unknown: u64,
    /// The mask of the unknown bits that may depend on a secret.
    pub(crate) secret: u64,
    /// For a pointer, the index of the memory region that it points into, and its offset in bytes
    /// from the region's start. For an opaque word that equals only its copies, the index
    /// identifies that word.
    pub(crate) place: Option<(u16, i32)>,
}

impl Taint {
    /// Returns a new token: an unknown word that compares equal only to its own copies.
    pub(crate) fn token(&mut self, is_secret: bool) -> Tainted {
        let word = if is_secret { self.unknown(64) } else { self.uninitialised() };
        Tainted { place: Some((self.new_region(None), 0)), ..word }
    }

    /// Returns an opaque word that stands for a secret left at this stack address by an earlier
    /// call. The same address always gives the same word.
    pub(crate) fn leftover_at(&mut self, address: u64) -> Tainted {
        if let Some(&token) = self.leftovers.get(&address) {
            return token;
        }
        let token = self.token(true);
        *self.leftovers.entry(address).or_insert(token)
    }

    fn new_region(&mut self, region: Option<(Range<u64>, u64)>) -> u16 {
        self.regions.push(region);
        u16::try_from(self.regions.len() - 1).expect("a run has few regions")
    }

    /// Returns the pointer `word` moved by `distance` bytes. Returns `None` if `word` is no
    /// pointer, or if the result is a page or more outside its region.
    fn moved_pointer(&self, word: &Tainted, distance: i128) -> Option<Tainted> {
        let (number, offset) = word.place?;
        let (region, alignment) = self.regions[usize::from(number)].as_ref()?;
        let offset = i32::try_from(i128::from(offset) + distance).ok()?;
        address_near(region, offset.into())?;
        let (value, unknown) = (offset as u64 & (alignment - 1), !(alignment - 1));
        Some(Tainted { value, unknown, secret: 0, place: Some((number, offset)) })
    }

    /// Adds a known number to a pointer, or subtracts it if `sign` is -1. Returns the carry or
    /// borrow, and `pointer + sign (number + carry)`. Pointers do not wrap around, so there is a
    /// carry exactly when the number is negative in two's complement.
    fn pointer_sum(
        &mut self,
        [pointer, number, carry]: [&Tainted; 3],
        sign: i128,
    ) -> Option<[Tainted; 2]> {
        pointer.place?;
        let (number, carry) = (self.known(number)? as i64, self.known(carry)?);
        let moved = self.moved_pointer(pointer, sign * (i128::from(number) + i128::from(carry)))?;
        Some([self.constant((number < 0).into()), moved])
    }

    /// Subtracts two pointers into the same region, and returns the borrow and `a - b - borrow`.
    fn pointer_difference(&mut self, [a, b, borrow]: [&Tainted; 3]) -> Option<[Tainted; 2]> {
        let ((region, first), (other, second)) = (a.place?, b.place?);
        self.address(a).filter(|_| region == other)?;
        let difference = i64::from(first) - i64::from(second) - self.known(borrow)? as i64;
        Some([(difference < 0).into(), difference as u64].map(|value| self.constant(value)))
    }

    /// Applies AND, OR or XOR to a pointer, and keeps track of where the result points. `word` may
    /// also be an opaque value that equals only its copies, if the operation leaves it unchanged.
    /// Returns `None` if `mask` could change one of the word's unknown bits.
    fn masked_pointer(
        &self,
        operation: Bitwise,
        word: &Tainted,
        mask: &Tainted,
    ) -> Option<Tainted> {
        word.place?;
        if word == mask && operation != Bitwise::Xor {
            return Some(*word);
        }
        let mask = self.known(mask)?;
        let changed = if operation == Bitwise::And { !mask } else { mask };
        let distance = i128::from(operation.function()(word.value, mask)) - i128::from(word.value);
        match changed {
            0 => Some(*word),
            _ if changed & word.unknown == 0 => self.moved_pointer(word, distance),
            _ => None,
        }
    }
}

impl Tainted {
    /// Returns the low `bits` bits of `value` as a result computed from `sources`. The whole result
    /// is unknown if any bit of a source is unknown, and secret if any is secret.
    fn computed(value: u128, bits: usize, sources: &[&Self]) -> Self {
        let spread = |mask: fn(&Self) -> u64| {
            if sources.iter().any(|source| mask(source) != 0) { ones(bits) } else { 0 }
        };
        let (unknown, secret) = (spread(|word| word.unknown), spread(|word| word.secret));
        Self { value: value as u64 & ones(bits) & !unknown, unknown, secret, place: None }
    }

    fn halves(value: u128, [high_bits, bits]: [usize; 2], sources: &[&Self]) -> [Self; 2] {
        [Self::computed(value >> bits, high_bits, sources), Self::computed(value, bits, sources)]
    }

    /// Applies `movement`, a shift or a mask, alike to the word's value and to its masks of unknown
    /// and of secret bits.
    fn moved(&self, movement: impl Fn(u128) -> u128) -> Self {
        let [value, unknown, secret] =
            [self.value, self.unknown, self.secret].map(|bits| movement(bits.into()) as u64);
        Self { value, unknown, secret, place: None }
    }
}

fn signed(value: u128, bits: usize) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

impl Words for Taint {
    type Word = Tainted;
    const MAX_STEPS: usize = 5_000_000;

    fn constant(&mut self, value: u64) -> Tainted {
        Tainted { value, ..Tainted::default() }
    }

    fn unknown(&mut self, bits: usize) -> Tainted {
        Tainted { unknown: ones(bits), secret: ones(bits), ..Tainted::default() }
    }

    fn uninitialised(&mut self) -> Tainted {
        Tainted { unknown: u64::MAX, ..Tainted::default() }
    }

    fn derived_from(&mut self, sources: &[Tainted]) -> Tainted {
        if sources.iter().any(|word| word.secret != 0) {
            self.unknown(64)
        } else {
            self.uninitialised()
        }
    }

    fn pointer(&mut self, region: Range<u64>, alignment: u64) -> Tainted {
        let place = Some((self.new_region(Some((region, alignment))), 0));
        Tainted { unknown: !(alignment - 1), place, ..Tainted::default() }
    }

    fn known(&self, word: &Tainted) -> Option<u64> {
        (word.unknown == 0).then_some(word.value)
    }

    fn is_public(&self, word: &Tainted) -> bool {
        word.secret == 0
    }

    fn differ(&self, a: &Tainted, b: &Tainted) -> bool {
        (a.value ^ b.value) & !(a.unknown | b.unknown) != 0
    }

    fn address(&self, word: &Tainted) -> Option<u64> {
        let (number, offset) = word.place?;
        address_near(&self.regions[usize::from(number)].as_ref()?.0, offset.into())
    }

    fn add(&mut self, a: &Tainted, b: &Tainted, carry: &Tainted, bits: usize) -> [Tainted; 2] {
        let of_pointer =
            [[a, b, carry], [b, a, carry]].into_iter().find_map(|words| self.pointer_sum(words, 1));
        if let Some(result) = of_pointer.filter(|_| bits == 64) {
            return result;
        }
        let sum = a.value as u128 + b.value as u128 + carry.value as u128;
        Tainted::halves(sum, [1, bits], &[a, b, carry])
    }

    fn sub(&mut self, a: &Tainted, b: &Tainted, borrow: &Tainted, bits: usize) -> [Tainted; 2] {
        let words = [a, b, borrow];
        let of_pointer = self.pointer_sum(words, -1).or_else(|| self.pointer_difference(words));
        if let Some(result) = of_pointer.filter(|_| bits == 64) {
            return result;
        }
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
        match at {
            0 => [*a, Tainted::default()],
            64 => [Tainted::default(), *a],
            _ => [a.moved(|word| word >> at), a.moved(|word| word & u128::from(ones(at)))],
        }
    }

    fn join(&mut self, high: &Tainted, low: &Tainted, at: usize) -> Tainted {
        let high = if at == 0 { *high } else { high.moved(|word| word << at) };
        self.bitwise(Bitwise::Or, &high, low)
    }

    fn bitwise(&mut self, operation: Bitwise, a: &Tainted, b: &Tainted) -> Tainted {
        let of_pointer = self.masked_pointer(operation, a, b);
        if let Some(result) = of_pointer.or_else(|| self.masked_pointer(operation, b, a)) {
            return result;
        }
        // A known 0 decides the result of an AND, and a known 1 decides the result of an OR.
        let decided = |word: &Tainted| match operation {
            Bitwise::And => !(word.value | word.unknown),
            Bitwise::Or => word.value,
            Bitwise::Xor => 0,
        };
        let unknown = (a.unknown | b.unknown) & !(decided(a) | decided(b));
        let value = operation.function()(a.value, b.value) & !unknown;
        Tainted { value, unknown, secret: (a.secret | b.secret) & unknown, place: None }
    }

    fn is_zero(&mut self, a: &Tainted) -> Tainted {
        if a.value != 0 || self.address(a).is_some() {
            return self.constant(0);
        }
        Tainted::computed((a.value == 0).into(), 1, &[a])
    }

    fn select(&mut self, bit: &Tainted, a: &Tainted, b: &Tainted) -> Tainted {
        match self.known(bit) {
            Some(0) => *a,
            Some(_) => *b,
            None => {
                let unknown = a.unknown | b.unknown | (a.value ^ b.value);
                let secret = if bit.secret == 0 { a.secret | b.secret } else { unknown };
                Tainted { value: a.value & !unknown, unknown, secret, place: None }
            }
        }
    }
}

//! Models AND, OR and XOR when the prover represents each machine word's value as an integer
//! polynomial in the inputs. Where no small polynomial expresses the result, the result becomes a
//! fresh variable.

use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::algebra::take_multiples;
use super::{Algebra, Bitwise, Words};
use crate::logic::{Claim, Origin, Poly, Range, pow2};

/// Operands of up to this many bits are split into single bits, which gives an exact result.
const FEW_BITS: usize = 8;

pub(super) fn apply(algebra: &mut Algebra, operation: Bitwise, a: Poly, b: Poly) -> Poly {
    let bits = width(algebra, &a).max(width(algebra, &b));
    let any_word = Range::below(pow2(bits));
    if let Some(both) = and(algebra, &a, &b) {
        let result = from_and(operation, &a, &b, both);
        let is_tight = algebra.theory.range(&result).within(&any_word);
        return if is_tight { result } else { algebra.name(result, any_word) };
    }
    if operation == Bitwise::Xor
        && let Some(other) = undo_xor(algebra, &a, &b).or_else(|| undo_xor(algebra, &b, &a))
    {
        return other;
    }
    if bits <= FEW_BITS {
        let bit = |position| {
            let [x, y] = [&a, &b].map(|word| algebra.extract(word, position, 1));
            algebra.name(from_and(operation, &x, &y, &x * &y), Range::new(0, 1)) * pow2(position)
        };
        return (0..bits).map(bit).sum();
    }
    let result = algebra
        .theory
        .declare(any_word, Origin::Opaque(operation.function(), a.clone(), b.clone()));
    match operation {
        Bitwise::Xor => drop(algebra.xors.insert(result.into(), [a, b])),
        // These bounds are enough to tell when a chain of ORs is zero.
        Bitwise::Or => {
            [(a.clone(), result.into()), (b.clone(), result.into()), (result.into(), a + b)]
                .into_iter()
                .for_each(|(low, high): (Poly, Poly)| {
                    algebra.theory.assume(Claim::at_most(low, high))
                })
        }
        Bitwise::And => {}
    }
    result.into()
}

fn from_and(operation: Bitwise, a: &Poly, b: &Poly, both: Poly) -> Poly {
    match operation {
        Bitwise::And => both,
        Bitwise::Or => a + b - both,
        Bitwise::Xor => a + b - both * 2,
    }
}

fn and(algebra: &mut Algebra, a: &Poly, b: &Poly) -> Option<Poly> {
    let is_below =
        |low: &Poly, high: &Poly| take_multiples(high, width(algebra, low)).1 == Poly::default();
    match (algebra.known(a), algebra.known(b)) {
        _ if a == b => Some(a.clone()),
        _ if is_below(a, b) || is_below(b, a) => Some(Poly::default()),
        (Some(mask), _) => Some(masked(algebra, b, mask)),
        (_, Some(mask)) => Some(masked(algebra, a, mask)),
        (None, None) => None,
    }
}

/// Returns `word & mask`, as the sum of the slices of `word` under each run of ones in the mask.
fn masked(algebra: &mut Algebra, word: &Poly, mut mask: u64) -> Poly {
    let mut sum = Poly::default();
    while mask != 0 {
        let from = mask.trailing_zeros() as usize;
        let bits = (mask >> from).trailing_ones() as usize;
        sum = sum + algebra.extract(word, from, bits) * pow2(from);
        mask &= !super::ones(from + bits);
    }
    sum
}

/// Returns `y` if `mixed` is known to be `word ^ y`.
fn undo_xor(algebra: &Algebra, word: &Poly, mixed: &Poly) -> Option<Poly> {
    let [x, y] = algebra.xors.get(mixed)?;
    [(x, y), (y, x)].into_iter().find(|(same, _)| *same == word).map(|(_, other)| other.clone())
}

fn width(algebra: &Algebra, word: &Poly) -> usize {
    algebra.theory.range(word).high.max(IBig::ZERO).bit_len().min(64)
}

//! The constants p and L, and the kernels' types of field elements and scalars as ranges of
//! integers.

use dashu_int::IBig;
use keyshare_prover::logic::{Claim, Poly, Range, pow2};
use keyshare_prover::verify::Type;

pub(crate) fn p() -> IBig {
    pow2(255) - 19
}

pub(crate) fn order() -> IBig {
    pow2(252) + 27742317777372353535851937790883648493u128
}

pub(crate) fn mod_p(a: impl Into<Poly>, b: impl Into<Poly>) -> Claim {
    Claim::congruent(a, b, p())
}

pub(crate) fn wide() -> Type {
    Type::new("below 2^256", Range::below(pow2(256)), 4, 64)
}

pub(crate) fn reduced() -> Type {
    Type::new("below 2^255 + 2^198", Range::below(pow2(255) + pow2(198)), 4, 64)
}

pub(crate) fn canonical() -> Type {
    Type::new("below p", Range::below(p()), 4, 64)
}

pub(crate) fn scalar() -> Type {
    Type::new("below L", Range::below(order()), 4, 64)
}

pub(crate) fn signed() -> Type {
    Type::new("five limbs of 60 bits, within 11 p of zero", Range::around_zero(11 * p()), 5, 60)
}

/// Returns the types of `N` consecutive fields that all have the type `kind`.
pub(crate) fn times<const N: usize>(kind: fn() -> Type) -> [Type; N] {
    std::array::from_fn(|_| kind())
}

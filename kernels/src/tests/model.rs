//! A slow reference model of the field and the curve, written on big integers straight from their
//! definitions.

use std::sync::LazyLock;

use num_bigint::BigUint;

use crate::field::Wide;
use crate::limbs::Limbs;

pub(super) static P: LazyLock<BigUint> = LazyLock::new(|| power_of_two(255) - 19u8);
pub(super) static L: LazyLock<BigUint> =
    LazyLock::new(|| power_of_two(252) + 27742317777372353535851937790883648493u128);
pub(super) static D: LazyLock<BigUint> = LazyLock::new(|| div(&(&*P - 121665u32), &int(121666)));
pub(super) static SQRT_MINUS_ONE: LazyLock<BigUint> =
    LazyLock::new(|| int(2).modpow(&((&*P - 1u8) / 4u8), &P));

pub(super) fn int(value: u64) -> BigUint {
    BigUint::from(value)
}

pub(super) fn power_of_two(exponent: usize) -> BigUint {
    int(1) << exponent
}

pub(super) fn number(limbs: &Limbs) -> BigUint {
    limbs.iter().rev().fold(int(0), |high, &limb| (high << 64) + limb)
}

pub(super) fn limbs(value: &BigUint) -> Limbs {
    let mut digits = value.to_u64_digits();
    assert!(digits.len() <= 4);
    digits.resize(4, 0);
    digits.try_into().unwrap()
}

/// Returns the value of a field element, reduced mod p.
pub(super) fn element(value: &Wide) -> BigUint {
    number(&value.0) % &*P
}

pub(super) fn sub(a: &BigUint, b: &BigUint) -> BigUint {
    (a + &*P - b % &*P) % &*P
}

/// Returns `a / b` mod p, or zero if `b` is zero.
pub(super) fn div(a: &BigUint, b: &BigUint) -> BigUint {
    a * b.modpow(&(&*P - 2u8), &P) % &*P
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Affine {
    pub(super) x: BigUint,
    pub(super) y: BigUint,
}

impl Affine {
    pub(super) fn identity() -> Self {
        Self { x: int(0), y: int(1) }
    }

    pub(super) fn base() -> Self {
        Self::with_even_x(div(&int(4), &int(5))).unwrap()
    }

    /// Returns the curve point with this `y` and an even x, or `None` if no point has this `y`.
    pub(super) fn with_even_x(y: BigUint) -> Option<Self> {
        let xx = div(&sub(&(&y * &y), &int(1)), &(&*D * &y * &y + 1u8));
        let candidate = xx.modpow(&((&*P + 3u8) / 8u8), &P);
        let x = [&candidate * &*SQRT_MINUS_ONE % &*P, candidate]
            .into_iter()
            .find(|x| x * x % &*P == xx)?;
        Some(Self { x: if x.bit(0) { &*P - x } else { x }, y })
    }

    pub(super) fn negated(&self) -> Self {
        Self { x: sub(&int(0), &self.x), y: self.y.clone() }
    }

    pub(super) fn add(&self, other: &Self) -> Self {
        let (xx, yy) = (&self.x * &other.x, &self.y * &other.y);
        let twist = &*D * &xx * &yy;
        Self {
            x: div(&(&self.x * &other.y + &self.y * &other.x), &(&twist + 1u8)),
            y: div(&(yy + xx), &sub(&int(1), &twist)),
        }
    }

    /// Returns the endless sequence of points `self`, `self + step`, `self + 2 step` and so on.
    pub(super) fn stepping_by(&self, step: &Self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), move |point| Some(point.add(step)))
    }

    /// Returns the point's coordinates as an `AffineCached` holds them: (y + x) / 2, (y - x) / 2
    /// and d x y.
    pub(super) fn cached(&self) -> [Limbs; 3] {
        [
            div(&(&self.y + &self.x), &int(2)),
            div(&sub(&self.y, &self.x), &int(2)),
            &*D * &self.x * &self.y % &*P,
        ]
        .map(|coordinate| limbs(&coordinate))
    }
}

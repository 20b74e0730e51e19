//! Generates reproducible test inputs that favour the edge cases in which carries go wrong.

use num_bigint::BigUint;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::model::{L, P, int, limbs, number, power_of_two};
use crate::field::{Reduced, Wide};
use crate::limbs::Limbs;

/// A seeded random generator of limbs and field elements that is biased towards edge cases.
pub(super) struct Edges(pub(super) ChaCha8Rng);

impl Edges {
    pub(super) fn seeded(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// Returns a 64-bit limb that is usually near 0, 2^63 or 2^64, or otherwise likely to carry.
    pub(super) fn word(&mut self) -> u64 {
        let small = self.0.random_range(0..40);
        match self.0.random_range(0..10) {
            0 => 0,
            1 | 2 => u64::MAX,
            3 => small,
            4 => u64::MAX - small,
            5 => (1 << 63) - 20 + small,
            6 => u64::MAX / 38 * small.min(38),
            7 => u64::MAX << self.0.random_range(0..64),
            _ => self.0.random(),
        }
    }

    /// Returns a random 256-bit integer of one of three kinds: uniform, close to a special value
    /// such as p or L, or made of four limbs from `word`, which favours extreme values.
    pub(super) fn limbs(&mut self) -> Limbs {
        match self.0.random_range(0..8) {
            0 => self.0.random(),
            1 | 2 => {
                let landmarks = landmarks();
                let landmark = &landmarks[self.0.random_range(0..landmarks.len())];
                let near = landmark + power_of_two(256) + self.0.random_range(0..80u8) - 40u8;
                limbs(&(near % power_of_two(256)))
            }
            _ => std::array::from_fn(|_| self.word()),
        }
    }

    pub(super) fn wide(&mut self) -> Wide {
        Wide(self.limbs())
    }

    pub(super) fn reduced(&mut self) -> Reduced {
        Reduced::new(limbs(&(number(&self.limbs()) % reduced_bound())))
    }
}

/// Returns the exclusive upper bound on the value of a `Reduced` field element.
pub(super) fn reduced_bound() -> BigUint {
    power_of_two(255) + power_of_two(198)
}

/// Returns the values, such as p and L, near which a reduction is most likely to go wrong.
fn landmarks() -> [BigUint; 9] {
    let (p, l) = (&*P, &*L);
    [
        int(0),
        p.clone(),
        p * 2u8,
        p / 2u8,
        reduced_bound(),
        l.clone(),
        l * 2u8,
        l * 15u8,
        power_of_two(252),
    ]
}

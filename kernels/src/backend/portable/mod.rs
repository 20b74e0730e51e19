//! The portable backend, which is written in safe Rust and runs on any CPU.

mod divsteps;
mod field;
mod keccak;
mod lattice;

use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};

use self::field::{add, fold, mul, mul_121666_add, select, square, sub};
use super::Arithmetic;
use crate::constants::{MONTGOMERY_FACTOR, ORDER};
use crate::field::{Canonical, Inversion, P, Reduced, Signed, Wide};
use crate::group::{AffineCached, BaseRow, LadderInput, LadderPoints, Point, ProjectiveCached};
use crate::limbs::{self, Limbs};
use crate::scalar::Scalar;

#[derive(Clone, Copy)]
pub(crate) struct Portable;

/// Expands a formula of `formulas.rs` to a Rust method that calls the portable field functions.
macro_rules! as_rust {
    (fn $name:ident($acc:ident: &mut $Acc:ty $(, $rhs:ident: &$Rhs:ty)?) {
        $(let $local:ident = $local_op:ident($($local_arg:expr),*);)*
        $(acc.$field:ident = $field_op:ident($($field_arg:expr),*);)*
    }) => {
        fn $name(self, $acc: &mut $Acc $(, $rhs: &$Rhs)?) {
            $(let $local = $local_op($(&$local_arg),*);)*
            $($acc.$field = $field_op($(&$field_arg),*);)*
        }
    };
}

impl Arithmetic for Portable {
    formulas!(as_rust);

    #[inline]
    fn sum(self, a: &Wide, b: &Reduced) -> Wide {
        add(a, b)
    }

    #[inline]
    fn difference(self, a: &Wide, b: &Reduced) -> Wide {
        sub(a, b)
    }

    fn mul(self, a: &Wide, b: &Wide) -> Reduced {
        mul(a, b)
    }

    fn square_in_place(self, a: &mut Reduced) {
        *a = square(a);
    }

    fn canonical(self, a: &Wide) -> Canonical {
        Canonical::new(limbs::reduce_once(&fold(a.0, 0).0, &P))
    }

    fn reduce_signed(self, a: &Signed) -> Reduced {
        divsteps::reduce_signed(a)
    }

    fn divsteps(self, state: &mut Inversion) {
        divsteps::round(state);
    }

    fn scalar_sum(self, a: &Scalar, b: &Scalar) -> Scalar {
        Scalar::new(limbs::reduce_once(&limbs::add(a.limbs(), b.limbs()).0, &ORDER))
    }

    fn scalar_mul(self, a: &Limbs, b: &Scalar) -> Scalar {
        // This is Montgomery multiplication, one word of `a` at a time. Each iteration adds
        // word * b, adds the multiple of L that clears the low word, and drops that word. The total
        // stays below 2 L, so `top + carry` cannot overflow.
        let mut total = [0; 4];
        for &word in a {
            let (sum, top) = limbs::mul_word_add(b.limbs(), word, &total);
            let clearing = sum[0].wrapping_mul(MONTGOMERY_FACTOR);
            let (cleared, carry) = limbs::mul_word_add(&ORDER, clearing, &sum);
            total = [cleared[1], cleared[2], cleared[3], top + carry];
        }
        Scalar::new(limbs::reduce_once(&total, &ORDER))
    }

    fn lookup(self, row: &BaseRow, digit: i64) -> AffineCached {
        let negative = Choice::from((digit as u64 >> 63) as u8);
        let magnitude = i64::conditional_select(&digit, &-digit, negative);
        let mut found = AffineCached::IDENTITY;
        for (multiple, entry) in (1..).zip(&row.0) {
            found = AffineCached::select(magnitude.ct_eq(&multiple), &found, entry);
        }
        AffineCached::select(negative, &found, &found.negated(self))
    }
}

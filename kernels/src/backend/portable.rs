//! The backend for any CPU, in safe Rust.

use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};

use super::Arithmetic;
use crate::field::{Divsteps, Reduced, Wide, add, sub};
use crate::group::{Addend, AffineAddend, BaseRow, LadderInput, Point, Rungs};
use crate::limbs;

#[derive(Clone, Copy)]
pub(crate) struct Portable;

/// Expands a formula to the Rust that it looks like.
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

    fn mul(self, a: &Wide, b: &Wide) -> Reduced {
        mul(a, b)
    }

    fn square_in_place(self, a: &mut Reduced) {
        *a = square(a);
    }

    fn divsteps(self, state: &mut Divsteps) {
        (state.f_row, state.g_row) = (1, 1 << 32);
        for _ in 0..Divsteps::BATCH {
            let odd = Choice::from((state.g & 1) as u8);
            let swap = odd & Choice::from((state.zeta as u64 >> 63) as u8);
            let step = |f: i64, g: i64| {
                let signed_f = i64::conditional_select(&f, &f.wrapping_neg(), swap);
                let addend = i64::conditional_select(&0, &signed_f, odd);
                (i64::conditional_select(&f, &g, swap), g.wrapping_add(addend))
            };
            let (f, twice_g) = step(state.f, state.g);
            let (f_row, g_row) = step(state.f_row, state.g_row);
            let zeta = i64::conditional_select(&state.zeta, &!state.zeta, swap) - 1;
            *state = Divsteps { zeta, f, g: twice_g >> 1, f_row: f_row << 1, g_row };
        }
    }

    fn lookup(self, row: &BaseRow, digit: i64) -> AffineAddend {
        let negative = Choice::from((digit as u64 >> 63) as u8);
        let magnitude = i64::conditional_select(&digit, &-digit, negative);
        let mut found = AffineAddend::IDENTITY;
        for (multiple, entry) in (1..).zip(&row.0) {
            found = AffineAddend::select(magnitude.ct_eq(&multiple), &found, entry);
        }
        AffineAddend::select(negative, &found, &found.negated())
    }
}

#[inline]
fn mul(a: &Wide, b: &Wide) -> Reduced {
    let (low, high) = limbs::mul(&a.0, &b.0);
    let (folded, top) = limbs::mul_word_add(&high, 38, &low);
    Reduced::fold(folded, top)
}

#[inline]
fn square(a: &Wide) -> Reduced {
    mul(a, a)
}

#[inline]
fn mul_121666_add(a: &Wide, b: &Wide) -> Reduced {
    let (low, top) = limbs::mul_word_add(&a.0, 121_666, &b.0);
    Reduced::fold(low, top)
}

#[inline]
fn select(bit: &u64, a: &Wide, b: &Wide) -> Wide {
    Wide(limbs::select(Choice::from(*bit as u8), &a.0, &b.0))
}

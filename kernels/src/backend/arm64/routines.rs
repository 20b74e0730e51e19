//! The routines that both Arm64 backends share. The `Arithmetic` trait says what each routine
//! computes, the argument types give the ranges, and `kernels/proofs` states the exact pre- and
//! postconditions under the routine's name.

use core::mem::offset_of;

use crate::constants::{MONTGOMERY_FACTOR, ORDER};
use crate::field::{Canonical, Inversion, Reduced, Signed, Wide};
use crate::group::{AffineCached, BaseRow};
use crate::limbs::Limbs;
use crate::scalar::Scalar;

routine! {
    fn sum(out: *mut Wide, a: &Wide, b: &Reduced);
    "fe_add x0, 0, x1, 0, x2, 0", "ret";
}

routine! {
    fn difference(out: *mut Wide, a: &Wide, b: &Reduced);
    "fe_sub x0, 0, x1, 0, x2, 0", "ret";
}

routine! {
    fn canonical(out: *mut Canonical, a: &Wide);
    "fe_canonical x0, x1", "ret";
}

routine! {
    fn reduce_signed(out: *mut Reduced, a: &Signed);
    "fe_from_signed x0, x1", "ret";
}

routine! {
    fn scalar_sum(out: *mut Scalar, a: &Scalar, b: &Scalar);
    include_str!("scalar_sum.s");
    l0 = const ORDER[0], l1 = const ORDER[1], l3 = const ORDER[3],
}

routine! {
    fn scalar_mul(out: *mut Scalar, a: &Limbs, b: &Scalar);
    include_str!("scalar_mul.s");
    l0 = const ORDER[0], l1 = const ORDER[1], l3 = const ORDER[3],
    factor = const MONTGOMERY_FACTOR,
}

routine! {
    fn divsteps(state: &mut Inversion);
    include_str!("divsteps.s");
    d = const offset_of!(Inversion, d),
    e = const offset_of!(Inversion, e),
    f = const offset_of!(Inversion, f),
    g = const offset_of!(Inversion, g),
    zeta = const offset_of!(Inversion, zeta),
    inverse_of_19 = const Signed::INVERSE_OF_19,
}

routine! {
    fn lookup(out: &mut AffineCached, row: &BaseRow, digit: i64, identity: &AffineCached);
    include_str!("lookup.s");
    row_size = const size_of::<BaseRow>(),
    entry_size = const size_of::<AffineCached>(),
    plus = const offset_of!(AffineCached, y_plus_x),
    minus = const offset_of!(AffineCached, y_minus_x),
    t2d = const offset_of!(AffineCached, t2d),
}

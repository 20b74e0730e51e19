//! The routines that run on any x86-64 CPU, because they do not multiply or would gain nothing from
//! MULX. The `Arithmetic` trait says what each routine computes, and the argument types give the
//! ranges.

use core::mem::offset_of;

use crate::constants::ORDER;
use crate::field::{Canonical, Inversion, Reduced, Signed, Wide};
use crate::scalar::Scalar;

routine! {
    [field = "../field.s"];
    fn sum(out: *mut Wide, a: &Wide, b: &Reduced);
    "fe_add rdi, rsi, rdx", "ret";
}

routine! {
    [field = "../field.s"];
    fn difference(out: *mut Wide, a: &Wide, b: &Reduced);
    "fe_sub rdi, rsi, rdx", "ret";
}

routine! {
    [field = "../field.s"];
    fn canonical(out: *mut Canonical, a: &Wide);
    "fe_enter 0", "fe_canonical rdi, rsi", "fe_leave 0";
}

routine! {
    [field = "../field.s"];
    fn reduce_signed(out: *mut Reduced, a: &Signed);
    "fe_enter 0", "fe_from_signed rdi, rsi", "fe_leave 0";
}

routine! {
    [field = "../field.s"];
    fn scalar_sum(out: *mut Scalar, a: &Scalar, b: &Scalar);
    include_str!("scalar_sum.s");
    l0 = const ORDER[0], l1 = const ORDER[1], l2 = const ORDER[2], l3 = const ORDER[3],
}

routine! {
    [field = "../field.s"];
    fn divsteps(state: &mut Inversion);
    include_str!("divsteps.s");
    d = const offset_of!(Inversion, d),
    e = const offset_of!(Inversion, e),
    f = const offset_of!(Inversion, f),
    g = const offset_of!(Inversion, g),
    zeta = const offset_of!(Inversion, zeta),
    inverse_of_19 = const Signed::INVERSE_OF_19,
}

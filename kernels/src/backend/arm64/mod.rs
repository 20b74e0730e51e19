//! The two assembly backends for Arm64. They differ only in how they multiply, and any core can run
//! both.
//!
//! Each routine is a naked function, so its bytes are exactly the assembly written here. The
//! `Arithmetic` trait states the routines' pre- and postconditions, and `kernels/proofs` proves
//! them. Arguments arrive in x0 to x3. No arithmetic routine may use x18, which Apple's systems and
//! Windows reserve.
//!
//! `cargo xtask assembly BACKEND ROUTINE` prints a routine with every macro expanded.

#![allow(unsafe_code)]

#[macro_use]
mod assemble;
mod detect;
pub(crate) mod guard;
mod routines;

pub(super) use detect::identify;

use crate::backend::{Arithmetic, Detect};
use crate::field::{Canonical, Inversion, Reduced, Signed, Wide};
use crate::group::{AffineCached, BaseRow, LadderInput, LadderPoints, Point, ProjectiveCached};
use crate::limbs::Limbs;
use crate::scalar::Scalar;

backends! { $
    "arm64-schoolbook": Schoolbook(Schoolbook) = 1,
    "arm64-karatsuba": Karatsuba(Karatsuba) = 2,
}

/// The backend for cores with a fast 64-bit multiplier, which uses schoolbook multiplication.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Schoolbook;

/// The backend for cores with a slow 64-bit multiplier, which uses Karatsuba multiplication.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Karatsuba;

impl Detect for Schoolbook {
    #[inline]
    fn detect() -> Option<Self> {
        Some(Self)
    }
}

impl Detect for Karatsuba {
    #[inline]
    fn detect() -> Option<Self> {
        Some(Self)
    }
}

/// Implements `Arithmetic` for `$Backend`. The routines that multiply field elements are defined in
/// a new `$module`, with the assembler macros of `$file`. The other methods call the shared
/// routines.
macro_rules! backend {
    ($Backend:ident, $module:ident, $file:literal) => {
        mod $module {
            pub(super) mod routines {
                use super::super::*;

                macro_rules! multiplier {
                    () => {
                        include_str!($file)
                    };
                }

                formulas!(as_assembly);

                multiplying_routine! {
                    fn mul(out: *mut Reduced, a: &Wide, b: &Wide);
                    "fe_save", "fe_mul x0, 0, x1, 0, x2, 0", "fe_restore", "ret";
                }

                multiplying_routine! {
                    fn square_in_place(a: &mut Reduced);
                    "fe_square x0, 0, x0, 0", "ret";
                }
            }
        }

        const _: () = {
            use $module::routines as own;

            impl Arithmetic for $Backend {
                call_routines! {
                    fn routines::sum(a: &Wide, b: &Reduced) -> out: Wide;
                    fn routines::difference(a: &Wide, b: &Reduced) -> out: Wide;
                    fn own::mul(a: &Wide, b: &Wide) -> out: Reduced;
                    fn own::square_in_place(a: &mut Reduced);
                    fn routines::canonical(a: &Wide) -> out: Canonical;
                    fn routines::reduce_signed(a: &Signed) -> out: Reduced;
                    fn routines::divsteps(state: &mut Inversion);
                    fn routines::scalar_sum(a: &Scalar, b: &Scalar) -> out: Scalar;
                    fn routines::scalar_mul(a: &Limbs, b: &Scalar) -> out: Scalar;
                    fn own::ladder_step(acc: &mut LadderPoints, rhs: &LadderInput);
                    fn own::double(acc: &mut Point);
                    fn own::add(acc: &mut Point, rhs: &ProjectiveCached);
                    fn own::add_affine(acc: &mut Point, rhs: &AffineCached);
                }

                #[inline(always)]
                fn lookup(self, row: &BaseRow, digit: i64) -> AffineCached {
                    let mut found = AffineCached::IDENTITY;
                    // SAFETY: Linux, Windows and Apple's systems all require the vector unit. The
                    // routine reads `row` and writes `found` at fixed offsets, whatever `digit` is.
                    unsafe { routines::lookup(&mut found, row, digit, &AffineCached::IDENTITY) };
                    found
                }
            }
        };
    };
}

backend!(Schoolbook, schoolbook, "schoolbook.s");
backend!(Karatsuba, karatsuba, "karatsuba.s");

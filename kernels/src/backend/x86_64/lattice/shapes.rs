//! Derives the size and coefficient range of each ML-KEM assembly routine's arguments from the
//! routine's Rust signature. The proofs check that the routine's contract (its specification in
//! `kernels/proofs`) states the same sizes and ranges.

use core::ops::RangeInclusive;

use super::routines;
use crate::lattice::{Candidates, Canonical, Encoding, Factor, Poly, Q, Sponges, Stream};
use crate::shapes::Shape;

/// Returns the `Shape` of each argument of the ML-KEM routine `name`, or `None` for another name.
#[inline(always)]
pub(crate) fn shapes_of_routine(name: &str) -> Option<&'static [Shape]> {
    macro_rules! by_name {
        ($($routine:ident($($Type:ident),*))*) => {
            match name {
                $(stringify!($routine) => {
                    #[inline(always)]
                    fn of<$($Type: Pointer),*>(_: unsafe extern "sysv64" fn($($Type),*)) -> &'static [Shape] {
                        const { &[$($Type::SHAPE),*] }
                    }
                    Some(of(routines::$routine))
                })*
                _ => None,
            }
        };
    }
    by_name! {
        keccak_on_avx2(A, B)
        keccak_on_avx512(A)
        accept_vartime(A, B, C)
        dot(A, B, C, D, E)
        ntt(A, B)
        inverse_ntt(A, B)
        prepare(A, B)
        reduce(A, B)
        noise(A, B)
        encode(A, B)
        decode(A, B)
        compress_to_1(A, B)
        compress_to_4(A, B)
        compress_to_10(A, B)
        decompress_from_1(A, B)
        decompress_from_4(A, B)
        decompress_from_10(A, B)
    }
}

/// A type that an ML-KEM routine reads or writes.
trait Bounded {
    /// The range of the type's polynomial coefficients, or `None` if the type is not a polynomial.
    const COEFFICIENTS: Option<RangeInclusive<i16>> = None;
}

impl Bounded for Candidates {}
impl Bounded for Encoding {}
impl Bounded for Sponges {}
impl Bounded for Stream {}
impl Bounded for u64 {}

impl Bounded for i16 {
    const COEFFICIENTS: Option<RangeInclusive<i16>> = Some(i16::MIN..=i16::MAX);
}

impl<const BOUND: i16> Bounded for Poly<BOUND> {
    const COEFFICIENTS: Option<RangeInclusive<i16>> = Some(-BOUND * Q..=BOUND * Q);
}

impl Bounded for Canonical {
    const COEFFICIENTS: Option<RangeInclusive<i16>> = Some(0..=Q - 1);
}

impl Bounded for Factor {
    const COEFFICIENTS: Option<RangeInclusive<i16>> =
        of_fields(|Self { for_even, for_odd }| [for_even, for_odd]);
}

/// Returns the range of coefficients that the polynomial fields of struct `S` allow. The argument
/// is a closure that puts the fields in an array. It is never called, but makes the compiler infer
/// the fields' type and check that they all have the same one.
const fn of_fields<S, Fields: Bounded>(_: fn(S) -> Fields) -> Option<RangeInclusive<i16>> {
    Fields::COEFFICIENTS
}

impl<T: Bounded, const N: usize> Bounded for [T; N] {
    const COEFFICIENTS: Option<RangeInclusive<i16>> = T::COEFFICIENTS;
}

/// A reference or raw pointer that an ML-KEM routine takes as an argument.
trait Pointer {
    const SHAPE: Shape;
}

impl<T: Bounded> Pointer for &T {
    const SHAPE: Shape =
        Shape { is_written: false, bytes: size_of::<T>(), coefficients: T::COEFFICIENTS };
}

impl<T: Bounded> Pointer for &mut T {
    const SHAPE: Shape =
        Shape { is_written: true, bytes: size_of::<T>(), coefficients: T::COEFFICIENTS };
}

impl<T: Bounded> Pointer for *mut T {
    const SHAPE: Shape = <&mut T>::SHAPE;
}

//! Implements ML-KEM's polynomial arithmetic with AVX2, and its Keccak permutation with AVX2 or
//! AVX-512VL.

mod constants;
mod routines;
mod shapes;

pub(crate) use shapes::shapes_of_routine;

use super::adx::Adx;
use super::adx_avx512::AdxAvx512;
use crate::backend::Lattice;
use crate::lattice::{Candidates, Canonical, Encoding, Factor, Poly, Sponges, Stream};

/// The AVX2 implementation of `Lattice`, the low-level routines of ML-KEM. Holding a `K` proves
/// that the CPU has the necessary features, and the type `K` selects the Keccak routine.
#[derive(Clone, Copy)]
pub(super) struct OnAvx2<K>(pub(super) K);

/// A token that proves that the CPU has at least AVX2 and POPCNT, and supplies the fastest Keccak
/// permutation for that CPU.
pub(super) trait Keccak: Copy {
    fn permute(self, sponges: &mut Sponges);
}

impl Keccak for Adx {
    #[inline(always)]
    fn permute(self, sponges: &mut Sponges) {
        let mut scratch = core::mem::MaybeUninit::uninit();
        // SAFETY: `self` proves AVX2. The routine keeps to its arguments, and writes the scratch
        // space before it reads it.
        unsafe { routines::keccak_on_avx2(sponges, scratch.as_mut_ptr()) }
    }
}

impl Keccak for AdxAvx512 {
    #[inline(always)]
    fn permute(self, sponges: &mut Sponges) {
        // SAFETY: `self` proves AVX-512F and VL. The routine keeps to its argument.
        unsafe { routines::keccak_on_avx512(sponges) }
    }
}

/// Calls a routine that needs nothing beyond AVX2 and POPCNT.
macro_rules! call {
    ($routine:ident($($argument:expr),*)) => {
        // SAFETY: `self` proves the CPU features. The routine keeps to its arguments.
        unsafe { routines::$routine($($argument),*) }
    };
}

impl<K: Keccak> Lattice for OnAvx2<K> {
    #[inline(always)]
    fn permute(self, sponges: &mut Sponges, _: usize) {
        self.0.permute(sponges);
    }

    #[inline(always)]
    fn accept_vartime(self, out: &mut Candidates, stream: &Stream) -> usize {
        let mut count = 0;
        call!(accept_vartime(out, stream, &mut count));
        count as usize
    }

    #[inline(always)]
    fn noise(self, out: &mut Poly<1>, bytes: &Encoding) {
        call!(noise(out, bytes));
    }

    #[inline(always)]
    fn ntt(self, out: &mut Poly<8>, f: &Poly<1>) {
        call!(ntt(out, f));
    }

    #[inline(always)]
    fn inverse_ntt(self, out: &mut Poly<4>, f: &Poly<1>) {
        call!(inverse_ntt(out, f));
    }

    #[inline(always)]
    fn prepare(self, out: &mut Factor, f: &Poly<8>) {
        call!(prepare(out, f));
    }

    #[inline(always)]
    fn dot(self, out: &mut Poly<1>, [a0, a1, a2]: [&Canonical; 3], b: &[Factor; 3]) {
        call!(dot(out, a0, a1, a2, b));
    }

    #[inline(always)]
    fn reduce<const BOUND: i16>(self, out: &mut Canonical, f: &Poly<BOUND>) {
        call!(reduce(out, &f.0));
    }

    #[inline(always)]
    fn encode(self, out: &mut Encoding, f: &Canonical) {
        call!(encode(out, f));
    }

    #[inline(always)]
    fn decode(self, out: &mut Poly<2>, bytes: &Encoding) {
        call!(decode(out, bytes));
    }

    #[inline(always)]
    fn compress<const BITS: usize>(self, out: &mut Encoding, f: &Canonical) {
        const { assert!(matches!(BITS, 1 | 4 | 10)) };
        match BITS {
            1 => call!(compress_to_1(out, f)),
            4 => call!(compress_to_4(out, f)),
            _ => call!(compress_to_10(out, f)),
        }
    }

    #[inline(always)]
    fn decompress<const BITS: usize>(self, out: &mut Canonical, bytes: &Encoding) {
        const { assert!(matches!(BITS, 1 | 4 | 10)) };
        match BITS {
            1 => call!(decompress_from_1(out, bytes)),
            4 => call!(decompress_from_4(out, bytes)),
            _ => call!(decompress_from_10(out, bytes)),
        }
    }
}

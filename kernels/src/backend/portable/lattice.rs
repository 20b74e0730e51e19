//! ML-KEM's polynomial routines, in portable Rust. To stay constant time, the code never divides,
//! and never branches on a secret coefficient.

use super::{Portable, keccak};
use crate::backend::Lattice;
use crate::backend::multiplier::{INVERSE_OF_128, Multiplier};
use crate::lattice::{
    Candidates, Canonical, Encoding, Factor, Poly, Q, Sponges, Stream, twiddle, zeta_of_pair,
};

const ONE: Multiplier = Multiplier::new(1);

/// The powers of ζ that the transforms and the products multiply by.
struct Roots {
    /// The twiddle factors of the NTT. Element i is ζ^BitRev7(i).
    twiddles: [Multiplier; 128],
    /// Element i is the γ for which pair i of a transformed polynomial is a residue mod X^2 - γ.
    gammas: [Multiplier; 128],
}

static ROOTS: Roots = {
    let (mut roots, mut i) = (Roots { twiddles: [ONE; 128], gammas: [ONE; 128] }, 0);
    while i < 128 {
        roots.twiddles[i] = Multiplier::new(twiddle(i));
        roots.gammas[i] = Multiplier::new(zeta_of_pair(i));
        i += 1;
    }
    roots
};

/// Returns `value * factor` mod q, as a representative with a magnitude of at most q.
#[inline]
fn barrett_mul(value: i16, factor: Multiplier) -> i16 {
    let quotient = rounded_product(value, factor.quotient);
    value.wrapping_mul(factor.value).wrapping_sub(quotient.wrapping_mul(Q))
}

/// Returns `a * b / 2^15`, rounded to the nearest integer.
#[inline]
fn rounded_product(a: i16, b: i16) -> i16 {
    ((i32::from(a) * i32::from(b) + (1 << 14)) >> 15) as i16
}

/// Reduces `sum` mod q to a magnitude of at most q. The sum may have up to six terms, each a
/// product of two numbers of magnitude at most q.
#[inline]
fn reduce_sum(sum: i32) -> i16 {
    let quotient = rounded_product(((sum + (1 << 10)) >> 11) as i16, Multiplier::RECIPROCAL);
    (sum as i16).wrapping_sub(quotient.wrapping_mul(Q))
}

/// Runs one layer of the NTT: Cooley-Tukey butterflies (x, y) -> (x + w y, x - w y) on coefficients
/// that are `DISTANCE` apart, where w is the block's twiddle factor. `DISTANCE` is a constant so
/// that the compiler has no reason to emit a division.
#[inline]
fn forward_layer<const DISTANCE: usize>(f: &mut [i16; 256]) {
    let blocks = f.as_chunks_mut::<DISTANCE>().0.as_chunks_mut().0;
    for ([low, high], &twiddle) in blocks.iter_mut().zip(&ROOTS.twiddles[128 / DISTANCE..]) {
        for (x, y) in low.iter_mut().zip(high) {
            let product = barrett_mul(*y, twiddle);
            (*x, *y) = (*x + product, *x - product);
        }
    }
}

/// Runs one layer of the inverse NTT: Gentleman-Sande butterflies (x, y) -> (x + y, w (y - x)) on
/// coefficients that are `DISTANCE` apart, where w is the block's twiddle factor.
#[inline]
fn inverse_layer<const DISTANCE: usize>(f: &mut [i16; 256]) {
    let blocks = f.as_chunks_mut::<DISTANCE>().0.as_chunks_mut().0;
    for ([low, high], &twiddle) in
        blocks.iter_mut().zip(ROOTS.twiddles[..256 / DISTANCE].iter().rev())
    {
        for (x, y) in low.iter_mut().zip(high) {
            (*x, *y) = (*x + *y, barrett_mul(*y - *x, twiddle));
        }
    }
}

/// Packs 256 numbers of `BITS` bits each into bytes, least significant bit first. Each group of
/// eight numbers fills exactly `BITS` bytes.
#[inline]
fn pack<const BITS: usize>(out: &mut Encoding, numbers: &[i16; 256]) {
    for (bytes, group) in out.0.as_chunks_mut::<BITS>().0.iter_mut().zip(numbers.as_chunks::<8>().0)
    {
        let all = group.iter().rfold(0, |high, &number| high << BITS | u128::from(number as u16));
        bytes.copy_from_slice(&all.to_le_bytes()[..BITS]);
    }
}

#[inline]
fn unpack<const BITS: usize>(numbers: &mut [i16], bytes: &[u8]) {
    for (group, bytes) in numbers.as_chunks_mut::<8>().0.iter_mut().zip(bytes.as_chunks::<BITS>().0)
    {
        let all = bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte));
        *group = core::array::from_fn(|i| (all >> (BITS * i)) as i16 & ((1 << BITS) - 1));
    }
}

impl Lattice for Portable {
    fn permute(self, sponges: &mut Sponges, lanes: usize) {
        for lane in 0..lanes {
            let mut state = core::array::from_fn(|i| sponges.0[i][lane]);
            keccak::permute(&mut state);
            sponges.0.iter_mut().zip(state).for_each(|(words, word)| words[lane] = word);
        }
    }

    fn accept_vartime(self, out: &mut Candidates, stream: &Stream) -> usize {
        unpack::<12>(&mut out.0, &stream.0);
        (0..out.0.len()).fold(0, |count, i| {
            out.0[count] = out.0[i];
            count + usize::from(out.0[i] < Q)
        })
    }

    fn noise(self, out: &mut Poly<1>, bytes: &Encoding) {
        for (pair, byte) in out.0.as_chunks_mut().0.iter_mut().zip(bytes.0) {
            // Each 2-bit field of `sums` counts the set bits in that field of the byte.
            let sums = i16::from((byte & 0x55) + (byte >> 1 & 0x55));
            *pair = [(sums & 3) - (sums >> 2 & 3), (sums >> 4 & 3) - (sums >> 6)];
        }
    }

    /// Computes the NTT with no reduction between layers. Each of the seven layers adds at most q
    /// to a coefficient's magnitude, so the result stays within 8 q.
    fn ntt(self, out: &mut Poly<8>, f: &Poly<1>) {
        out.0 = f.0;
        forward_layer::<128>(&mut out.0);
        forward_layer::<64>(&mut out.0);
        forward_layer::<32>(&mut out.0);
        forward_layer::<16>(&mut out.0);
        forward_layer::<8>(&mut out.0);
        forward_layer::<4>(&mut out.0);
        forward_layer::<2>(&mut out.0);
    }

    /// Computes the inverse NTT. A layer may double a coefficient's magnitude, so all coefficients
    /// are reduced after the third and the sixth layers. The first reduction also divides by 128.
    fn inverse_ntt(self, out: &mut Poly<4>, f: &Poly<1>) {
        out.0 = f.0;
        inverse_layer::<2>(&mut out.0);
        inverse_layer::<4>(&mut out.0);
        inverse_layer::<8>(&mut out.0);
        out.0 = out.0.map(|value| barrett_mul(value, const { Multiplier::new(INVERSE_OF_128) }));
        inverse_layer::<16>(&mut out.0);
        inverse_layer::<32>(&mut out.0);
        inverse_layer::<64>(&mut out.0);
        out.0 = out.0.map(|value| barrett_mul(value, ONE));
        inverse_layer::<128>(&mut out.0);
    }

    fn prepare(self, out: &mut Factor, f: &Poly<8>) {
        for (pair, &[b0, b1]) in f.0.as_chunks().0.iter().enumerate() {
            let (at, small_b0) = (2 * pair..2 * pair + 2, barrett_mul(b0, ONE));
            out.for_even.0[at.clone()]
                .copy_from_slice(&[small_b0, barrett_mul(b1, ROOTS.gammas[pair])]);
            out.for_odd.0[at].copy_from_slice(&[barrett_mul(b1, ONE), small_b0]);
        }
    }

    fn dot(self, out: &mut Poly<1>, a: [&Canonical; 3], b: &[Factor; 3]) {
        for (pair, results) in out.0.as_chunks_mut().0.iter_mut().enumerate() {
            let product = |a: &Poly<1>, b: &Poly<1>| {
                (2 * pair..2 * pair + 2).map(|i| i32::from(a.0[i]) * i32::from(b.0[i])).sum::<i32>()
            };
            let even = a.iter().zip(b).map(|(a, b)| product(a, &b.for_even)).sum();
            let odd = a.iter().zip(b).map(|(a, b)| product(a, &b.for_odd)).sum();
            *results = [reduce_sum(even), reduce_sum(odd)];
        }
    }

    fn reduce<const BOUND: i16>(self, out: &mut Canonical, f: &Poly<BOUND>) {
        out.0.0 = f.0.map(|value| {
            let small = barrett_mul(value, ONE);
            small + (small >> 15 & Q)
        });
    }

    fn encode(self, out: &mut Encoding, f: &Canonical) {
        pack::<12>(out, &f.0.0);
    }

    fn decode(self, out: &mut Poly<2>, bytes: &Encoding) {
        unpack::<12>(&mut out.0, &bytes.0);
    }

    /// Compresses each coefficient x to round(2^`BITS` x / q), without dividing. A multiplication
    /// gives an estimate that is either right or 1 too low. If the estimate leaves a remainder
    /// above q / 2, the code adds 1.
    fn compress<const BITS: usize>(self, out: &mut Encoding, f: &Canonical) {
        let compressed = f.0.0.map(|value| {
            let estimate = rounded_product(value, const { Multiplier::for_compression(BITS) });
            let remainder = (value << BITS).wrapping_sub(estimate.wrapping_mul(Q));
            (estimate - ((Q / 2 - remainder) >> 15)) & ((1 << BITS) - 1)
        });
        pack::<BITS>(out, &compressed);
    }

    fn decompress<const BITS: usize>(self, out: &mut Canonical, bytes: &Encoding) {
        unpack::<BITS>(&mut out.0.0, &bytes.0);
        out.0.0 = out.0.0.map(|value| rounded_product(value << (15 - BITS), Q));
    }
}

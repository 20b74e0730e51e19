//! The trait through which a backend supplies Keccak and the polynomial arithmetic of ML-KEM.

use crate::lattice::{Candidates, Canonical, Encoding, Factor, Poly, Sponges, Stream};

/// The routines that a backend supplies for ML-KEM, each with its pre- and postconditions.
/// Algorithm numbers refer to FIPS 203.
///
/// The type of each polynomial states a bound on its coefficients, and equalities hold mod q. No
/// routine branches on a coefficient or on a byte of its input, and only `accept_vartime` computes
/// an address from one. `proofs/src/contracts/` has the exact statements.
pub(crate) trait Lattice: Copy {
    /// Applies Keccak-f\[1600\] to the first `lanes` of the four sponges. A vector backend may
    /// permute the other sponges too.
    fn permute(self, sponges: &mut Sponges, lanes: usize);

    /// Reads `stream` as 12-bit numbers, writes those that are below q to the start of `out` in
    /// order, and returns how many it wrote. This is the rejection step of SampleNTT (algorithm 7).
    fn accept_vartime(self, out: &mut Candidates, stream: &Stream) -> usize;

    /// Samples a noise polynomial from the first 128 bytes of `bytes` (SamplePolyCBD with η = 2,
    /// algorithm 8). Each coefficient is the sum of two bits minus the sum of the next two.
    fn noise(self, out: &mut Poly<1>, bytes: &Encoding);

    /// Writes the number-theoretic transform (NTT) of `f` to `out` (algorithm 9).
    fn ntt(self, out: &mut Poly<8>, f: &Poly<1>);

    /// Writes the inverse number-theoretic transform of `f` to `out` (algorithm 10).
    fn inverse_ntt(self, out: &mut Poly<4>, f: &Poly<1>);

    /// Rearranges `f`, a polynomial in the NTT domain, into the form that `dot` multiplies by.
    fn prepare(self, out: &mut Factor, f: &Poly<8>);

    /// Writes the dot product of the vectors `a` and `b`, each of three polynomials in the NTT
    /// domain, to `out`. Each of the three products is that of algorithm 11.
    fn dot(self, out: &mut Poly<1>, a: [&Canonical; 3], b: &[Factor; 3]);

    /// Reduces each coefficient of `f` to the range from 0 to q - 1.
    fn reduce<const BOUND: i16>(self, out: &mut Canonical, f: &Poly<BOUND>);

    /// Packs the coefficients of `f` into 12 bits each (ByteEncode, algorithm 5).
    fn encode(self, out: &mut Encoding, f: &Canonical);

    /// Unpacks 256 numbers of 12 bits each (ByteDecode, algorithm 6). The numbers are not reduced
    /// mod q, so that the caller can check their range.
    fn decode(self, out: &mut Poly<2>, bytes: &Encoding);

    /// Rounds each coefficient x to the integer nearest x 2^`BITS` / q, mod 2^`BITS`, and packs the
    /// results (Compress, then ByteEncode). `BITS` is 1, 4 or 10.
    fn compress<const BITS: usize>(self, out: &mut Encoding, f: &Canonical);

    /// Unpacks 256 numbers of `BITS` bits, and rounds each number y to the integer nearest y q /
    /// 2^`BITS` (ByteDecode, then Decompress). `BITS` is 1, 4 or 10.
    fn decompress<const BITS: usize>(self, out: &mut Canonical, bytes: &Encoding);
}

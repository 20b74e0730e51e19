//! The pre- and postconditions of the routines on ML-KEM's polynomials, as FIPS 203 defines them.
//! Each array must have the size and the bounds of the Rust type that the kernels pass for it.

use std::ops::RangeInclusive;

use keyshare_prover::logic::{Poly, Range, pow2};
use keyshare_prover::verify::{Array, ArrayContract, Contract, Postcondition, Type};

const Q: i32 = 3329;
const N: usize = 256;
/// The size in bytes of the buffer for an encoded polynomial, with room for vector code to read or
/// write past the encoding's end.
const ENCODING_BYTES: usize = 416;
/// The size in bytes of the rejection sampler's input: three blocks of SHAKE128, and eight more
/// bytes that the routine may read.
pub(crate) const STREAM_BYTES: usize = 3 * 168 + 8;
const CANDIDATES: usize = 3 * 168 * 8 / 12;

pub(crate) fn all() -> Vec<ArrayContract> {
    vec![
        noise(),
        ntt(),
        inverse_ntt(),
        prepare(),
        dot(),
        each("reduce", canonical(), coefficients(1, i16::MIN.into()..=i16::MAX.into()), |x| {
            x.rem_euclid(Q.into())
        }),
        each("encode", encoding(12), canonical(), |x| x),
        each("decode", poly(2), encoding(12), |x| x),
        compress("compress_to_1", 1),
        compress("compress_to_4", 4),
        compress("compress_to_10", 10),
        decompress("decompress_from_1", 1),
        decompress("decompress_from_4", 4),
        decompress("decompress_from_10", 10),
    ]
}

/// Returns the pre- and postconditions of rejection sampling, which cover only memory safety and
/// the bound on the count of accepted candidates.
pub(crate) fn accept_vartime() -> Contract {
    let stream = vec![Type::word("a word", Range::below(pow2(64))); STREAM_BYTES / 8];
    let count = Type::word("a count of candidates", Range::new(0, CANDIDATES));
    Contract::of("accept_vartime")
        .scratch(CANDIDATES / 4)
        .reads(stream)
        .writes([count])
        .in_variable_time()
}

fn coefficients(polys: usize, range: RangeInclusive<i64>) -> Array {
    Array { length: polys * N, bits: 16, range, bytes: 2 * polys * N }
}

fn poly(bound: i32) -> Array {
    coefficients(1, (-bound * Q).into()..=(bound * Q).into())
}

fn canonical() -> Array {
    coefficients(1, 0..=(Q - 1).into())
}

/// Returns the type of `count` outputs of `prepare`, each of which is two polynomials.
fn factors(count: usize) -> Array {
    coefficients(2 * count, poly(1).range)
}

/// Returns the type of a polynomial that is encoded with `bits` bits for each coefficient. FIPS
/// 203's ByteEncode and ByteDecode pack numbers exactly as an `Array` does.
fn encoding(bits: usize) -> Array {
    Array { length: N, bits, range: 0..=(1 << bits) - 1, bytes: ENCODING_BYTES }
}

fn each(
    name: &'static str,
    output: Array,
    input: Array,
    function: impl Fn(i64) -> i64 + Send + Sync + 'static,
) -> ArrayContract {
    ArrayContract::of(name, Postcondition::Each(Box::new(function))).writes(output).reads(input)
}

/// Returns the pre- and postconditions of noise sampling, which is algorithm 8 of FIPS 203 with η =
/// 2.
fn noise() -> ArrayContract {
    each("noise", poly(1), encoding(4), |bits| {
        i64::from((bits & 3).count_ones()) - i64::from((bits >> 2).count_ones())
    })
}

/// Returns the pre- and postconditions of compression to `d` bits, which is equation 4.7 of FIPS
/// 203.
fn compress(name: &'static str, d: usize) -> ArrayContract {
    each(name, encoding(d), canonical(), move |x| rounded(x << d, Q.into()) % (1 << d))
}

/// Returns the pre- and postconditions of decompression from `d` bits, which is equation 4.8 of
/// FIPS 203.
fn decompress(name: &'static str, d: usize) -> ArrayContract {
    each(name, canonical(), encoding(d), move |y| rounded(y * i64::from(Q), 1 << d))
}

fn rounded(dividend: i64, divisor: i64) -> i64 {
    (2 * dividend + divisor) / (2 * divisor)
}

/// Returns ζ^exponent mod q, where ζ = 17 is ML-KEM's root of unity of order 256.
fn power_of_zeta(exponent: usize) -> i32 {
    (0..exponent % N).fold(1, |power, _| power * 17 % Q)
}

/// Returns the e for which pair `i` of an NTT's coefficients is the remainder by X^2 - ζ^e.
fn exponent_of_pair(i: usize) -> usize {
    2 * usize::from((i as u8).reverse_bits() >> 1) + 1
}

fn ntt() -> ArrayContract {
    ArrayContract::of("ntt", Postcondition::Congruent(Q, remainders)).writes(poly(8)).reads(poly(1))
}

fn inverse_ntt() -> ArrayContract {
    ArrayContract::of("inverse_ntt", Postcondition::Congruent(Q, interpolation))
        .writes(poly(4))
        .reads(poly(1))
}

/// Returns the NTT of `f`, as equation 4.12 of FIPS 203 defines it. The definition uses no
/// butterflies, and so shares no structure with the assembly.
fn remainders(f: &[Poly]) -> Vec<Poly> {
    let term =
        |at: usize, k: usize| &f[2 * k + at % 2] * power_of_zeta(exponent_of_pair(at / 2) * k);
    (0..N).map(|at| (0..N / 2).map(|k| term(at, k)).sum()).collect()
}

/// Returns the inverse NTT of `f`, which is the polynomial that has `f` as its `remainders`.
fn interpolation(f: &[Poly]) -> Vec<Poly> {
    const INVERSE_OF_128: i32 = 3303;
    let weight =
        |at: usize, i: usize| INVERSE_OF_128 * power_of_zeta((N - exponent_of_pair(i)) * (at / 2));
    (0..N).map(|at| (0..N / 2).map(|i| &f[2 * i + at % 2] * weight(at, i)).sum()).collect()
}

/// Returns the pre- and postconditions of `prepare`, which precomputes a factor for the dot product
/// `dot`. Each pair of coefficients (b0, b1) becomes (b0, b1 γ) in the first output polynomial and
/// (b1, b0) in the second. With those, `dot` is a sum of three products by algorithm 11 of FIPS
/// 203.
fn prepare() -> ArrayContract {
    let postcondition = Postcondition::Congruent(Q, |b| {
        let gamma = |at: usize| power_of_zeta(exponent_of_pair(at / 2) * (at % 2));
        (0..N).map(|at| &b[at] * gamma(at)).chain((0..N).map(|at| b[at ^ 1].clone())).collect()
    });
    ArrayContract::of("prepare", postcondition).writes(factors(1)).reads(poly(8))
}

fn dot() -> ArrayContract {
    let postcondition = Postcondition::Congruent(Q, |inputs| {
        let (a, factors) = inputs.split_at(3 * N);
        let product = |at: usize, which: usize, in_pair: usize| {
            let place = at / 2 * 2 + in_pair;
            &a[which * N + place] * &factors[(2 * which + at % 2) * N + place]
        };
        (0..N).map(|at| (0..6).map(|term| product(at, term / 2, term % 2)).sum()).collect()
    });
    let contract = ArrayContract::of("dot", postcondition).writes(poly(1));
    contract.reads(canonical()).reads(canonical()).reads(canonical()).reads(factors(3))
}

#[cfg(test)]
mod tests {
    use dashu_int::ops::RemEuclid;

    use super::*;

    fn numbers(polys: Vec<Poly>) -> Vec<i32> {
        let number = |poly: Poly| poly.constant().unwrap().rem_euclid(dashu_int::IBig::from(Q));
        polys.into_iter().map(|poly| number(poly).try_into().unwrap()).collect()
    }

    fn polys(numbers: &[i32]) -> Vec<Poly> {
        numbers.iter().map(|&number| number.into()).collect()
    }

    /// Checks on an example that the postconditions of `ntt`, `prepare`, `dot` and `inverse_ntt`
    /// compose to multiplication in ML-KEM's ring.
    #[test]
    fn transforms_and_products_multiply_in_the_ring() {
        let sample =
            |seed: i32| Vec::from_iter((0..N as i32).map(|i| (i * i * seed + 7 * i + seed) % Q));
        let promised = |contract: ArrayContract, inputs: &[i32]| match contract.postcondition() {
            Postcondition::Congruent(_, outputs) => numbers(outputs(&polys(inputs))),
            _ => unreachable!(),
        };
        let (a, b) = ([1, 2, 3].map(sample), [4, 5, 6].map(sample));
        let left = a.iter().flat_map(|a| promised(ntt(), a));
        let right = b.iter().flat_map(|b| promised(prepare(), &promised(ntt(), b)));
        let product = promised(inverse_ntt(), &promised(dot(), &Vec::from_iter(left.chain(right))));

        let mut schoolbook = [0; N];
        for (which, i, j) in (0..3 * N * N).map(|n| (n / N / N, n / N % N, n % N)) {
            let sign = if i + j < N { 1 } else { -1 };
            schoolbook[(i + j) % N] =
                (schoolbook[(i + j) % N] + sign * a[which][i] * b[which][j]).rem_euclid(Q);
        }
        assert_eq!(product, schoolbook);
    }
}

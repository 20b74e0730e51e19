//! Polynomials in ML-KEM's ring, which is the polynomials mod X^256 + 1 with coefficients mod q.
//!
//! The number ζ = 17 has order 256 mod q, so X^256 + 1 is the product of the 128 factors X^2 - γ,
//! where γ runs over the odd powers of ζ. The number-theoretic transform (NTT) takes a polynomial
//! to its 128 residues mod those factors, each a pair of coefficients. In this NTT domain,
//! polynomials are multiplied pair by pair (FIPS 203, section 4.3).
//!
//! Coefficients are reduced lazily. A polynomial's type states a bound on its coefficients, so a
//! sum that could overflow 16 bits does not compile.

use core::ops::Deref;

/// The prime modulus q of ML-KEM's coefficients.
pub(crate) const Q: i16 = 3329;

/// A polynomial whose coefficients have a magnitude of at most `BOUND` times q.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(crate) struct Poly<const BOUND: i16>(pub(crate) [i16; 256]);

impl<const BOUND: i16> Poly<BOUND> {
    pub(crate) const ZERO: Self = Self([0; 256]);

    /// Sets `self` to `a + b`, without reducing. The call compiles only if the sum fits in `BOUND`.
    #[inline]
    pub(crate) fn set_sum<const A: i16, const B: i16>(&mut self, a: &Poly<A>, b: &Poly<B>) {
        const { assert!(A + B <= BOUND && BOUND <= i16::MAX / Q) };
        self.0 = core::array::from_fn(|i| a.0[i].wrapping_add(b.0[i]));
    }

    /// Sets `self` to `a - b`, without reducing. The call compiles only if the result fits in
    /// `BOUND`.
    #[inline]
    pub(crate) fn set_difference<const A: i16, const B: i16>(&mut self, a: &Poly<A>, b: &Poly<B>) {
        const { assert!(A + B <= BOUND && BOUND <= i16::MAX / Q) };
        self.0 = core::array::from_fn(|i| a.0[i].wrapping_sub(b.0[i]));
    }
}

/// A polynomial whose coefficients are fully reduced, to the range from 0 to q - 1.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Canonical(pub(crate) Poly<1>);

impl Canonical {
    pub(crate) const ZERO: Self = Self(Poly::ZERO);
}

impl Deref for Canonical {
    type Target = Poly<1>;

    #[inline]
    fn deref(&self) -> &Poly<1> {
        &self.0
    }
}

/// A polynomial in the NTT domain, rearranged to be the right-hand side of many products.
///
/// The NTT leaves residues b0 + b1 X, each mod some X^2 - γ, and two such residues multiply as
///
/// ```text
/// (a0 + a1 X) (b0 + b1 X) = (a0 b0 + a1 b1 γ) + (a0 b1 + a1 b0) X.
/// ```
///
/// So each coefficient of the product is the dot product of (a0, a1) with a pair that can be
/// computed in advance.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Factor {
    /// The pair (b0, b1 γ) for each residue b0 + b1 X, which gives a product's even coefficient.
    pub(crate) for_even: Poly<1>,
    /// The pair (b1, b0) for each residue b0 + b1 X, which gives a product's odd coefficient.
    pub(crate) for_odd: Poly<1>,
}

impl Factor {
    pub(crate) const ZERO: Self = Self { for_even: Poly::ZERO, for_odd: Poly::ZERO };
}

/// A buffer for one packed polynomial: 256 numbers of up to 12 bits each. The buffer is padded,
/// because vector code may read or write 16 bytes past the data.
#[repr(C, align(32))]
pub(crate) struct Encoding(pub(crate) [u8; 416]);

impl Encoding {
    pub(crate) const ZERO: Self = Self([0; 416]);

    /// Copies `bytes` to the start of the buffer, and returns the buffer.
    #[inline]
    pub(crate) fn set(&mut self, bytes: &[u8]) -> &Self {
        self.0[..bytes.len()].copy_from_slice(bytes);
        self
    }
}

/// Returns 17^`exponent` mod q, as its representative from -q/2 to q/2. FIPS 203 fixes 17 as its
/// root of unity ζ, of order 256.
const fn power_of_17(mut exponent: usize) -> i16 {
    let mut power = 1;
    while exponent > 0 {
        (power, exponent) = (power * 17 % Q as i32, exponent - 1);
    }
    (if power > Q as i32 / 2 { power - Q as i32 } else { power }) as i16
}

const fn reversed_7_bits(value: usize) -> usize {
    (value as u8).reverse_bits() as usize >> 1
}

/// Returns the NTT's twiddle factor with index `number`, which FIPS 203 writes ζ^BitRev7(number).
pub(crate) const fn twiddle(number: usize) -> i16 {
    power_of_17(reversed_7_bits(number))
}

/// Returns γ = ζ^(2 BitRev7(`pair`) + 1). In the NTT domain, the pair of coefficients with index
/// `pair` is a residue mod X^2 - γ.
pub(crate) const fn zeta_of_pair(pair: usize) -> i16 {
    power_of_17(2 * reversed_7_bits(pair) + 1)
}

//! Finds certificates (easily checked proofs) for equations and congruences. The search first
//! substitutes the known equations into the claim. The terms that remain are the carries and bits
//! that the code discarded, and each of those must then be shown to be zero.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, Gcd, RemEuclid, UnsignedAbs};

use super::bounds::bit_pivot;
use super::reduce::{Reduction, reduce};
use super::{Search, with_lemma};
use crate::logic::{Certificate, Claim, Origin, Poly, Theory, Var, pow2};

/// The search budget for proving one guess that some terms, which remain after the known equations
/// are substituted, add up to a constant.
const GUESS_EFFORT: usize = 80;
/// The largest gap in bit length between neighbouring coefficients in one group of terms. The
/// search guesses that the terms of such a group cancel each other.
const CLUSTER_BITS: usize = 16;

type Lemma = (Claim, Certificate);

impl Search {
    pub(super) fn multiple(
        &mut self,
        theory: &Theory,
        poly: &Poly,
        modulus: &IBig,
    ) -> Option<Certificate> {
        let Reduction { scale, sum, rest } = reduce(theory, poly, modulus)?;
        if rest == Poly::default() {
            return Some(Certificate::Identity(scale, sum));
        }
        self.effort = self.effort.checked_sub(1)?;
        if let Some(pivot) = bit_pivot(theory, rest.terms().map(|(monomial, _)| monomial)) {
            return self
                .by_cases(theory, pivot, |search, case| search.multiple(case, poly, modulus));
        }

        let (lemma, proof) =
            exact_division(theory, &rest).or_else(|| self.vanishing_part(theory, &rest))?;
        let then = self.multiple(&theory.with(lemma.clone()), poly, modulus)?;
        Some(with_lemma(proof, lemma, then))
    }

    /// Finds a sum of some terms of `rest`, or a single variable, that is provably constant with
    /// the value 0, -1 or 1. Returns that equation with its certificate.
    fn vanishing_part(&mut self, theory: &Theory, rest: &Poly) -> Option<Lemma> {
        let clusters = clusters(rest);
        let singles = rest.variables().filter(|&var| !is_free(theory, var)).map(Poly::from);
        let mut guesses: Vec<Poly> = Vec::new();
        for guess in clusters.into_iter().chain(singles) {
            let is_linear = guess.terms().all(|(monomial, _)| monomial.len() == 1);
            if is_linear && !guesses.contains(&guess) {
                guesses.push(guess);
            }
        }
        // Earlier variables go first, since a carry may be zero only because an earlier carry is
        // zero.
        guesses.sort_by_key(|guess| guess.variables().max());
        [0, -1, 1].into_iter().find_map(|value| {
            let mut guesses = guesses.iter().map(|guess| guess - value);
            guesses.find_map(|guess| self.within(GUESS_EFFORT, |search| search.zero(theory, guess)))
        })
    }

    fn zero(&mut self, theory: &Theory, poly: Poly) -> Option<Lemma> {
        let range = theory.range(&poly);
        if range.low > IBig::ZERO || range.high < IBig::ZERO {
            return None;
        }
        let (above, below) = (Claim::at_most(0, &poly), Claim::at_most(&poly, 0));
        let first = self.certify(theory, &above)?;
        let second = self.certify(&theory.with(above.clone()), &below)?;
        let proof = with_lemma(first, above, with_lemma(second, below, Certificate::Evident));
        Some((Claim::equal(poly, 0), proof))
    }
}

/// Looks in `rest` for the quotient of a division by 2^n whose dividend is provably a multiple of
/// 2^n. Returns the equation `remainder = 0` for that division, with its certificate.
fn exact_division(theory: &Theory, rest: &Poly) -> Option<Lemma> {
    rest.variables().find_map(|var| {
        let Origin::Quotient(_, bits) = theory.origin(var) else { return None };
        let remainder = Var(var.0 + 1);
        let Reduction { scale, sum, rest } = reduce(theory, &remainder.into(), &pow2(*bits))?;
        (theory.pinned(remainder).is_none() && rest == Poly::default()).then(|| {
            let divisible = Claim::congruent(remainder, 0, pow2(*bits));
            let proof =
                with_lemma(Certificate::Identity(scale, sum), divisible, Certificate::Evident);
            (Claim::equal(remainder, 0), proof)
        })
    })
}

/// Groups the terms of `rest` by the size of their coefficients, and divides each group by its
/// common factor.
fn clusters(rest: &Poly) -> Vec<Poly> {
    let bits = |coefficient: &IBig| coefficient.unsigned_abs().bit_len();
    let terms = rest.terms().filter(|(monomial, _)| !monomial.is_empty());
    let mut terms: Vec<_> =
        terms.flat_map(|(monomial, c)| parts(c).map(move |part| (monomial, part))).collect();
    terms.sort_by_key(|(_, coefficient)| bits(coefficient));
    let groups = terms.chunk_by(|(_, a), (_, b)| bits(b) - bits(a) <= CLUSTER_BITS).map(|group| {
        let common = group.iter().fold(IBig::ZERO, |common, (_, c)| common.gcd(c).into())
            * group[0].1.signum();
        group.iter().map(|(monomial, c)| ((*monomial).clone(), c / &common)).collect()
    });
    groups.collect()
}

/// Splits a number into addends, each a small signed integer times a power of two. A mask such as
/// 2^64 - 1 thus becomes 2^64 and -1, which can cancel against different terms.
fn parts(number: &IBig) -> impl Iterator<Item = IBig> {
    let mut rest = number.clone();
    std::iter::from_fn(move || {
        let half = pow2(rest.trailing_zeros()? + CLUSTER_BITS);
        let part = ((&rest + &half) & (2 * &half - 1)) - half;
        rest -= &part;
        Some(part)
    })
}

/// Guesses `poly` mod `modulus` as a polynomial in the free variables, by supposing that every
/// discarded carry is zero. The guess is not proved.
pub(crate) fn likely_value(theory: &Theory, poly: &Poly, modulus: &IBig) -> Option<Poly> {
    let Reduction { scale, rest, .. } = reduce(theory, poly, modulus)?;
    let sign = Some(scale).filter(|scale| scale.unsigned_abs().is_one())?;
    Some(rest.map(|monomial, coefficient| {
        let kept = monomial.iter().all(|&var| is_free(theory, var));
        if kept { (coefficient * &sign).rem_euclid(modulus).into() } else { IBig::ZERO }
    }))
}

fn is_free(theory: &Theory, var: Var) -> bool {
    matches!(theory.origin(var), Origin::Free)
}

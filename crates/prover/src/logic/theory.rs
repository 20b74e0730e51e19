//! The logical state at one point of a proof: integer variables with their ranges, and the claims
//! that are assumed about them.

use std::collections::BTreeMap;
use std::rc::Rc;

use dashu_int::IBig;
use dashu_int::ops::{DivEuclid, UnsignedAbs};

use super::{Monomial, Poly, Var, pow2};

/// The integers from `low` to `high`, both included.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    /// The least integer in the range.
    pub low: IBig,
    /// The greatest integer in the range.
    pub high: IBig,
}

impl Range {
    /// Returns the range from `low` to `high`, both included.
    pub fn new(low: impl Into<IBig>, high: impl Into<IBig>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    /// Returns the range from 0 to `limit - 1`.
    pub fn below(limit: IBig) -> Self {
        Self::new(0, limit - 1)
    }

    /// Returns the range from `-magnitude` to `magnitude`, both included.
    pub fn around_zero(magnitude: IBig) -> Self {
        Self::new(-&magnitude, magnitude)
    }

    /// Returns the claims `low <= value` and `value <= high`.
    pub fn holds(&self, value: &Poly) -> [Claim; 2] {
        [Claim::at_most(&self.low, value), Claim::at_most(value, &self.high)]
    }

    pub(crate) fn within(&self, other: &Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub(crate) fn width(&self) -> IBig {
        &self.high - &self.low
    }

    pub(crate) fn shifted_right(&self, bits: usize) -> Self {
        Self::new(&self.low >> bits, &self.high >> bits)
    }

    fn times(self, other: &Self) -> Self {
        let (a, b) = (self, other);
        let mut ends = [&a.low * &b.low, &a.low * &b.high, &a.high * &b.low, a.high * &b.high];
        ends.sort();
        let [low, _, _, high] = ends;
        Self { low, high }
    }
}

/// An inequality, an equation or a congruence about a polynomial in integer variables.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// The claim that the polynomial is zero or more.
    NonNegative(Poly),
    /// The claim that the polynomial is a multiple of the integer. If the integer is zero, this
    /// says that the polynomial is zero.
    Multiple(Poly, IBig),
}

impl Claim {
    /// Returns the claim that `a <= b`.
    pub fn at_most(a: impl Into<Poly>, b: impl Into<Poly>) -> Self {
        Self::NonNegative(b.into() - a)
    }

    /// Returns the claim that `a = b` as integers.
    pub fn equal(a: impl Into<Poly>, b: impl Into<Poly>) -> Self {
        Self::congruent(a, b, IBig::ZERO)
    }

    /// Returns the claim that `a = b` mod `modulus`.
    pub fn congruent(a: impl Into<Poly>, b: impl Into<Poly>, modulus: IBig) -> Self {
        Self::Multiple(a.into() - b, modulus)
    }

    /// Returns the two claims that together say `|a| <= bound`.
    pub fn magnitude_at_most(a: &Poly, bound: impl Into<Poly> + Clone) -> [Self; 2] {
        [Self::at_most(a, bound.clone()), Self::at_most(-a, bound)]
    }

    pub(crate) fn poly(&self) -> &Poly {
        let (Self::NonNegative(poly) | Self::Multiple(poly, _)) = self;
        poly
    }
}

/// The definition of a variable in terms of earlier variables.
#[derive(Clone, Debug)]
pub enum Origin {
    /// The variable has no definition, and may take any value in its range.
    Free,
    /// The variable equals this polynomial.
    Equal(Poly),
    /// The variable is the polynomial divided by 2^n and rounded down, where n is the second field.
    /// The next variable is the remainder of that division.
    Quotient(Poly, usize),
    /// The variable is the polynomial mod 2^n, where n is the second field. The previous variable
    /// is the quotient of that division.
    Remainder(Poly, usize),
    /// The variable is this function of two words. Proofs treat the function as uninterpreted: they
    /// use only the variable's range, and any bounds that were assumed with it.
    Opaque(fn(u64, u64) -> u64, Poly, Poly),
}

/// A reference to one definition or assumption of a theory, by which a certificate cites it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// The equation that defines the given variable in terms of earlier variables.
    Definition(Var),
    /// The assumption at this index in the theory's list.
    Assumption(usize),
}

/// The variables and assumptions of a proof. Cloning is cheap, and each case of a case split works
/// on a clone.
#[derive(Clone, Default)]
pub struct Theory {
    variables: Rc<Vec<Rc<(Range, Origin)>>>,
    narrowed: BTreeMap<Var, Rc<Range>>,
    assumptions: Vec<Rc<Claim>>,
}

impl Theory {
    /// Declares a new variable. The caller must ensure that `range` holds every value that `origin`
    /// can give, since nothing checks that.
    pub(crate) fn declare(&mut self, range: Range, origin: Origin) -> Var {
        Rc::make_mut(&mut self.variables).push(Rc::new((range, origin)));
        Var(self.variables.len() - 1)
    }

    /// Declares a variable that stands for an arbitrary integer in `range`.
    pub fn any(&mut self, range: Range) -> Poly {
        self.declare(range, Origin::Free).into()
    }

    /// Adds `claim` to the assumptions without proving it.
    pub(crate) fn assume(&mut self, claim: Claim) {
        match &claim {
            Claim::NonNegative(poly) => self.narrow(poly),
            Claim::Multiple(poly, modulus) if modulus.is_zero() => {
                self.narrow(poly);
                self.narrow(&-poly);
            }
            Claim::Multiple(..) => {}
        }
        self.assumptions.push(Rc::new(claim));
    }

    pub(crate) fn with(&self, claim: Claim) -> Self {
        let mut theory = self.clone();
        theory.assume(claim);
        theory
    }

    /// Removes `claims` from the proof's assumptions. Forgetting an assumption is always sound.
    pub(crate) fn forget(&mut self, claims: &[Claim]) {
        self.assumptions.retain(|claim| !claims.contains(claim));
    }

    /// Drops every assumption after the first `count`, except those in `kept`.
    pub(crate) fn forget_after(&mut self, count: usize, kept: &[Claim]) {
        let later = self.assumptions.split_off(count.min(self.assumptions.len()));
        self.assumptions.extend(later.into_iter().filter(|claim| kept.contains(claim)));
    }

    /// Narrows the range of a variable `v`, if the polynomial that is known to be non-negative has
    /// the form `a v + b`.
    fn narrow(&mut self, non_negative: &Poly) {
        let Some((var, a, b)) = non_negative.linear() else { return };
        let mut range = self.range_of(var).clone();
        let limit = b.div_euclid(IBig::from((&a).unsigned_abs()));
        if a > IBig::ZERO {
            range.low = range.low.max(-limit);
        } else {
            range.high = range.high.min(limit);
        }
        if range.low <= range.high && range != *self.range_of(var) {
            self.narrowed.insert(var, Rc::new(range));
        }
    }

    pub(crate) fn all_variables(&self) -> impl Iterator<Item = Var> {
        (0..self.variables.len()).map(Var)
    }

    pub(crate) fn origin(&self, var: Var) -> &Origin {
        &self.variables[var.0].1
    }

    pub(crate) fn range_of(&self, var: Var) -> &Range {
        self.narrowed.get(&var).map_or(&self.variables[var.0].0, |range| range)
    }

    /// Returns the value of `var` if its range holds only one integer.
    pub(crate) fn pinned(&self, var: Var) -> Option<&IBig> {
        let range = self.range_of(var);
        (range.low == range.high).then_some(&range.low)
    }

    pub(crate) fn assumptions(&self) -> impl ExactSizeIterator<Item = &Claim> {
        self.assumptions.iter().map(|claim| &**claim)
    }

    pub(crate) fn fact(&self, fact: Fact) -> Option<Claim> {
        match fact {
            Fact::Assumption(index) => Some((**self.assumptions.get(index)?).clone()),
            Fact::Definition(var) => match &self.variables.get(var.0)?.1 {
                Origin::Equal(value) => Some(Claim::equal(var, value)),
                Origin::Remainder(dividend, bits) => {
                    Some(Claim::equal(Poly::from(Var(var.0 - 1)) * pow2(*bits) + var, dividend))
                }
                Origin::Free | Origin::Quotient(..) | Origin::Opaque(..) => None,
            },
        }
    }

    /// Returns bounds on the value of `poly`, by interval arithmetic on its variables' ranges.
    pub fn range(&self, poly: &Poly) -> Range {
        poly.terms().fold(Range::new(0, 0), |sum, (monomial, coefficient)| {
            let term = Range::new(coefficient.clone(), coefficient.clone());
            let term = monomial.iter().fold(term, |term, &var| term.times(self.range_of(var)));
            Range::new(sum.low + term.low, sum.high + term.high)
        })
    }

    /// Returns `poly` with a constant in place of each variable whose range holds only one integer.
    pub(crate) fn simplify(&self, poly: &Poly) -> Poly {
        let term = |(monomial, coefficient): (&Monomial, &IBig)| {
            let open = monomial.iter().copied().filter(|&var| self.pinned(var).is_none());
            let values = monomial.iter().filter_map(|&var| self.pinned(var));
            (open.collect(), values.fold(coefficient.clone(), |product, value| product * value))
        };
        poly.terms().map(term).collect()
    }
}

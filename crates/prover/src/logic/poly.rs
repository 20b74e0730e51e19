//! Polynomials with integer coefficients.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::{Add, Mul, Neg, Sub};

use dashu_int::IBig;
use smallvec::SmallVec;

/// An integer variable of a `Theory`. A variable that was declared later compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub(crate) usize);

/// A product of variables, sorted in ascending order. The empty product is the constant 1.
pub type Monomial = SmallVec<[Var; 2]>;

/// A polynomial with integer coefficients, as a map from each monomial to its non-zero coefficient.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Poly(BTreeMap<Monomial, IBig>);

/// Returns 2^`exponent` as a big integer.
pub fn pow2(exponent: usize) -> IBig {
    IBig::ONE << exponent
}

impl Poly {
    /// Iterates over the monomials and their non-zero coefficients.
    pub(crate) fn terms(&self) -> impl Iterator<Item = (&Monomial, &IBig)> {
        self.0.iter()
    }

    /// Iterates over the polynomial's variables, repeating each as often as it occurs.
    pub(crate) fn variables(&self) -> impl Iterator<Item = Var> {
        self.0.keys().flatten().copied()
    }

    /// Returns the coefficient of `monomial`, which is zero if the polynomial has no such term.
    pub fn coefficient(&self, monomial: &[Var]) -> IBig {
        self.0.get(monomial).cloned().unwrap_or_default()
    }

    /// Returns the polynomial's value if it is a constant, and `None` if it has a variable.
    pub fn constant(&self) -> Option<IBig> {
        self.variables().next().is_none().then(|| self.coefficient(&[]))
    }

    /// Returns `(v, a, b)` if the polynomial is `a v + b` for a single variable `v`.
    pub fn linear(&self) -> Option<(Var, IBig, IBig)> {
        let mut variables = self.variables();
        let var = variables.next().filter(|_| variables.next().is_none())?;
        Some((var, self.coefficient(&[var]), self.coefficient(&[])))
    }

    /// Adds the product `a * b` to this polynomial, in place.
    pub(crate) fn add_product(&mut self, a: &Self, b: &Self) {
        for (left, x) in a.terms() {
            for (right, y) in b.terms() {
                self.add_term(left.iter().chain(right).copied().collect(), x * y);
            }
        }
    }

    pub(crate) fn add_term(&mut self, mut monomial: Monomial, coefficient: IBig) {
        monomial.sort_unstable();
        match self.0.entry(monomial) {
            _ if coefficient.is_zero() => {}
            Entry::Vacant(entry) => drop(entry.insert(coefficient)),
            Entry::Occupied(mut entry) => {
                *entry.get_mut() += coefficient;
                if entry.get().is_zero() {
                    entry.remove();
                }
            }
        }
    }

    /// Returns the polynomial with each coefficient replaced by `change(monomial, coefficient)`.
    pub(crate) fn map(&self, change: impl Fn(&Monomial, &IBig) -> IBig) -> Self {
        self.terms().map(|(monomial, c)| (monomial.clone(), change(monomial, c))).collect()
    }
}

impl FromIterator<(Monomial, IBig)> for Poly {
    fn from_iter<T: IntoIterator<Item = (Monomial, IBig)>>(terms: T) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|(monomial, coefficient)| sum.add_term(monomial, coefficient));
        sum
    }
}

impl std::iter::Sum for Poly {
    fn sum<T: Iterator<Item = Self>>(polys: T) -> Self {
        polys.flat_map(|poly| poly.0).collect()
    }
}

impl From<Var> for Poly {
    fn from(var: Var) -> Self {
        Self::from_iter([(Monomial::from_slice(&[var]), IBig::ONE)])
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Self {
        poly.clone()
    }
}

impl From<IBig> for Poly {
    fn from(value: IBig) -> Self {
        Self::from_iter([(Monomial::new(), value)])
    }
}

impl From<&IBig> for Poly {
    fn from(value: &IBig) -> Self {
        value.clone().into()
    }
}

impl From<i32> for Poly {
    fn from(value: i32) -> Self {
        IBig::from(value).into()
    }
}

macro_rules! operators {
    ($($Left:ty),*) => {$(
        impl<T: Into<Poly>> Add<T> for $Left {
            type Output = Poly;
            fn add(self, other: T) -> Poly {
                let mut sum = Poly::from(self);
                other.into().0.into_iter().for_each(|(monomial, c)| sum.add_term(monomial, c));
                sum
            }
        }

        impl<T: Into<Poly>> Sub<T> for $Left {
            type Output = Poly;
            fn sub(self, other: T) -> Poly {
                self.add(other.into().neg())
            }
        }

        impl<T: Into<Poly>> Mul<T> for $Left {
            type Output = Poly;
            fn mul(self, other: T) -> Poly {
                let mut product = Poly::default();
                product.add_product(&self, &other.into());
                product
            }
        }

        impl Neg for $Left {
            type Output = Poly;
            fn neg(self) -> Poly {
                self.map(|_, coefficient| -coefficient)
            }
        }
    )*};
}
operators!(Poly, &Poly);

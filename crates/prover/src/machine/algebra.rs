//! Symbolic execution with words as polynomials. Each carry, shift and wrap-around is a division by
//! a power of two, which introduces a variable for the quotient and another for the remainder. The
//! arithmetic is exact.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::words::address_near;
use super::{Bitwise, PAGE, Words};
use crate::logic::{Claim, Origin, Poly, Range, Theory, Var, divides, pow2};

/// The representation of words for symbolic execution in which each word is a polynomial over the
/// integer variables of a proof.
#[derive(Clone, Default)]
pub struct Algebra {
    pub(crate) theory: Theory,
    divisions: FxHashMap<(Poly, usize), [Poly; 2]>,
    /// Before a sum is multiplied, it is replaced by a variable. This maps each such sum to its
    /// variable, so that the high and the low half of a multiplication come from the same product.
    factors: FxHashMap<Poly, Var>,
    /// The two operands of each XOR whose result is an opaque variable, so that a later XOR can
    /// undo it.
    pub(super) xors: FxHashMap<Poly, [Poly; 2]>,
    /// The alignment and the region of each pointer, by its variable. The pointer's value is the
    /// variable times the alignment.
    pointers: FxHashMap<Var, (IBig, std::ops::Range<u64>)>,
    /// The variables that stand for what registers and memory held before the code ran.
    leftovers: FxHashSet<Var>,
}

impl Algebra {
    /// Clears the cache of divisions, which otherwise makes every clone slower.
    pub(crate) fn forget_divisions(&mut self) {
        self.divisions.clear();
    }

    /// Returns `value` mod 2^bits, which is the word that holds `value` in two's complement.
    pub fn wrap(&mut self, value: &Poly, bits: usize) -> Poly {
        let [_, remainder] = self.divide(value, bits);
        remainder
    }

    /// Reads the low `bits` bits of `word` in two's complement, as a number from -2^(bits - 1) to
    /// 2^(bits - 1) - 1.
    pub fn signed(&mut self, word: &Poly, bits: usize) -> Poly {
        self.wrap(&(word + pow2(bits - 1)), bits) - pow2(bits - 1)
    }

    /// Divides by 2^bits, and returns the quotient (rounded down) and the remainder.
    pub fn divide(&mut self, dividend: &Poly, bits: usize) -> [Poly; 2] {
        let dividend = self.theory.simplify(dividend);
        if let Some(result) = self.divide_by_range(&dividend, bits) {
            return result;
        }
        let (whole, rest) = take_multiples(&dividend, bits);
        let [quotient, remainder] = self
            .divide_by_range(&rest, bits)
            .or_else(|| self.tabulate(&rest, |value| [value >> bits, value & (pow2(bits) - 1)]))
            .or_else(|| self.divisions.get(&(rest.clone(), bits)).cloned())
            .unwrap_or_else(|| self.new_division(rest, bits));
        [whole + quotient, remainder]
    }

    /// Returns the quotient and the remainder by 2^bits if the dividend's range allows only one
    /// quotient, so that no new variable is needed.
    fn divide_by_range(&self, dividend: &Poly, bits: usize) -> Option<[Poly; 2]> {
        let Range { low, high } = self.theory.range(dividend).shifted_right(bits);
        (low == high).then(|| [low.into(), dividend - (high << bits)])
    }

    /// Applies `function` to a polynomial that can take just two values, by linear interpolation
    /// between the two results. Returns `None` for any other polynomial.
    fn tabulate<const N: usize>(
        &self,
        poly: &Poly,
        function: impl Fn(&IBig) -> [IBig; N],
    ) -> Option<[Poly; N]> {
        let (var, a, b) = poly.linear()?;
        let range = Some(self.theory.range_of(var)).filter(|range| range.width().is_one())?;
        let [low, high] = [&range.low, &range.high].map(|value| function(&(&a * value + &b)));
        Some(std::array::from_fn(|i| {
            (Poly::from(var) - &range.low) * (&high[i] - &low[i]) + &low[i]
        }))
    }

    fn new_division(&mut self, dividend: Poly, bits: usize) -> [Poly; 2] {
        let range = self.theory.range(&dividend).shifted_right(bits);
        let (whole, unwrapped) = self.unwrap(&dividend, bits);
        let result = match self.divide_by_range(&unwrapped, bits) {
            Some([quotient, remainder]) => [self.name(whole + quotient, range), remainder],
            None => {
                let quotient = self.theory.declare(range, Origin::Quotient(dividend.clone(), bits));
                let origin = Origin::Remainder(dividend.clone(), bits);
                [quotient.into(), self.theory.declare(Range::below(pow2(bits)), origin).into()]
            }
        };
        self.divisions.insert((dividend, bits), result.clone());
        result
    }

    /// Returns `(whole, rest)` with `poly = 2^bits whole + rest`. In `rest`, each variable that is
    /// defined as `x` mod 2^n is replaced by `x`, wherever that makes no difference mod 2^bits.
    /// This recovers signed numbers from their two's complement words.
    fn unwrap(&self, poly: &Poly, bits: usize) -> (Poly, Poly) {
        let (mut whole, mut rest, modulus) = (Poly::default(), poly.clone(), pow2(bits));
        loop {
            let wrapped = rest.terms().filter_map(|(monomial, coefficient)| {
                let [var] = monomial[..] else { return None };
                let Origin::Remainder(dividend, at) = self.theory.origin(var) else { return None };
                divides(&modulus, &(coefficient << *at)).then_some((var, coefficient, dividend, at))
            });
            let Some((var, coefficient, dividend, &at)) = wrapped.last() else { break };
            let zero = dividend - Poly::from(Var(var.0 - 1)) * pow2(at) - var;
            let (more, less) =
                take_multiples(&self.theory.simplify(&(zero * coefficient + &rest)), bits);
            (whole, rest) = (whole + more, less);
        }
        let nearest = rest.map(|_, coefficient| (coefficient + (&modulus >> 1)) >> bits);
        (whole + &nearest, rest - nearest * modulus)
    }

    /// Returns a new variable that equals `value`. Returns `value` itself if it is a constant or
    /// linear in one variable, and its bounds already fit `range`. The caller must know that
    /// `value` is in `range`.
    pub(crate) fn name(&mut self, value: Poly, range: Range) -> Poly {
        let is_simple = value.constant().is_some() || value.linear().is_some();
        if is_simple && self.theory.range(&value).within(&range) {
            return value;
        }
        self.theory.declare(range, Origin::Equal(value)).into()
    }

    /// Returns `a * b`. A factor that is a sum is first replaced by a variable, which keeps the
    /// product's bounds tight.
    pub(crate) fn product(&mut self, a: &Poly, b: &Poly) -> Poly {
        let factors = [a, b].map(|factor| self.theory.simplify(factor));
        if factors.iter().any(|factor| factor.constant().is_some()) {
            return &factors[0] * &factors[1];
        }
        let [a, b] = factors.map(|factor| match factor.terms().count() {
            1 => factor,
            _ => {
                let name = || {
                    self.theory.declare(self.theory.range(&factor), Origin::Equal(factor.clone()))
                };
                (*self.factors.entry(factor.clone()).or_insert_with(name)).into()
            }
        });
        a * b
    }
}

/// Returns `(whole, rest)` with `poly = 2^bits whole + rest`, where `whole` comes from the terms
/// whose coefficients are multiples of 2^bits.
pub(super) fn take_multiples(poly: &Poly, bits: usize) -> (Poly, Poly) {
    let whole =
        poly.map(|_, c| if c.trailing_zeros() >= Some(bits) { c >> bits } else { IBig::ZERO });
    let rest = poly - &whole * pow2(bits);
    (whole, rest)
}

impl Words for Algebra {
    type Word = Poly;
    const MAX_STEPS: usize = 50_000;

    fn constant(&mut self, value: u64) -> Poly {
        IBig::from(value).into()
    }

    fn unknown(&mut self, bits: usize) -> Poly {
        self.theory.any(Range::below(pow2(bits)))
    }

    fn uninitialised(&mut self) -> Poly {
        let word = self.unknown(64);
        self.leftovers.extend(word.variables());
        word
    }

    fn derived_from(&mut self, _: &[Poly]) -> Poly {
        self.unknown(64)
    }

    fn pointer(&mut self, region: std::ops::Range<u64>, alignment: u64) -> Poly {
        let last = PAGE.wrapping_neg() - (region.end - region.start);
        let range = Range::new(PAGE.div_ceil(alignment), last / alignment);
        let var = self.theory.declare(range, Origin::Free);
        self.pointers.insert(var, (alignment.into(), region));
        Poly::from(var) * IBig::from(alignment)
    }

    fn known(&self, word: &Poly) -> Option<u64> {
        self.theory.simplify(word).constant()?.try_into().ok()
    }

    fn address(&self, word: &Poly) -> Option<u64> {
        let (var, factor, offset) = self.theory.simplify(word).linear()?;
        let (_, region) = self.pointers.get(&var).filter(|(alignment, _)| *alignment == factor)?;
        address_near(region, offset.try_into().ok()?)
    }

    fn addresses(&self, word: &Poly) -> Option<(u64, u64)> {
        let word = self.theory.simplify(word);
        let (var, (alignment, region)) =
            word.variables().find_map(|var| self.pointers.get_key_value(&var))?;
        let Range { low, high } = self.theory.range(&(word - Poly::from(*var) * alignment));
        let [low, high] = [low, high].map(|offset| address_near(region, offset.try_into().ok()?));
        low.zip(high)
    }

    fn depends_on_uninitialised(&self, word: &Poly) -> bool {
        let (mut pending, mut seen) = (Vec::from_iter(word.variables()), FxHashSet::default());
        while let Some(var) = pending.pop() {
            match self.theory.origin(var) {
                _ if !seen.insert(var) => {}
                Origin::Free => {}
                Origin::Equal(a) | Origin::Quotient(a, _) | Origin::Remainder(a, _) => {
                    pending.extend(a.variables())
                }
                Origin::Opaque(_, a, b) => pending.extend(a.variables().chain(b.variables())),
            }
        }
        !seen.is_disjoint(&self.leftovers)
    }

    fn add(&mut self, a: &Poly, b: &Poly, carry: &Poly, bits: usize) -> [Poly; 2] {
        self.divide(&(a + b + carry), bits)
    }

    fn sub(&mut self, a: &Poly, b: &Poly, borrow: &Poly, bits: usize) -> [Poly; 2] {
        let [quotient, difference] = self.divide(&(a - b - borrow), bits);
        [-quotient, difference]
    }

    fn mul(&mut self, a: &Poly, b: &Poly, bits: usize) -> [Poly; 2] {
        let product = self.product(a, b);
        self.divide(&product, bits)
    }

    fn signed_mul(&mut self, a: &Poly, b: &Poly, bits: usize) -> [Poly; 2] {
        let [a, b] = [a, b].map(|word| self.signed(word, bits));
        let [high, low] = self.mul(&a, &b, bits);
        [self.wrap(&high, bits), low]
    }

    /// Returns the low half of `a * b`. Signed and unsigned multiplication give the same low half,
    /// but different polynomials, and a proof needs the one that matches the code's high half. So
    /// this multiplies as signed if a factor can have either sign and spans less than half the
    /// range of a word.
    fn low_mul(&mut self, a: &Poly, b: &Poly, bits: usize) -> Poly {
        let is_signed = [a, b].into_iter().any(|word| {
            let value = self.signed(word, bits);
            let range = self.theory.range(&value);
            range.low < IBig::ZERO && range.high > IBig::ZERO && range.width() < pow2(bits - 1)
        });
        let [_, low] = if is_signed { self.signed_mul(a, b, bits) } else { self.mul(a, b, bits) };
        low
    }

    fn signed_shift(&mut self, a: &Poly, bits: usize, by: usize, result_bits: usize) -> Poly {
        let value = self.signed(a, bits);
        let [quotient, _] = self.divide(&value, by);
        self.wrap(&quotient, result_bits)
    }

    fn split(&mut self, a: &Poly, at: usize) -> [Poly; 2] {
        self.divide(a, at)
    }

    fn join(&mut self, high: &Poly, low: &Poly, at: usize) -> Poly {
        high * pow2(at) + low
    }

    fn bitwise(&mut self, operation: Bitwise, a: &Poly, b: &Poly) -> Poly {
        super::bitwise::apply(self, operation, self.theory.simplify(a), self.theory.simplify(b))
    }

    fn is_zero(&mut self, a: &Poly) -> Poly {
        let (a, range) = (self.theory.simplify(a), self.theory.range(a));
        if range.low > IBig::ZERO || range.high.is_zero() {
            return i32::from(range.high.is_zero()).into();
        }
        if let Some([bit]) = self.tabulate(&a, |value| [value.is_zero().into()]) {
            return bit;
        }
        let origin = Origin::Opaque(|a, _| (a == 0).into(), a.clone(), Poly::default());
        let is_zero = Poly::from(self.theory.declare(Range::new(0, 1), origin));
        let is_other = -&is_zero + 1;
        self.theory.assume(Claim::at_most(&a, &is_other * range.high));
        self.theory.assume(Claim::at_most(is_other, a));
        is_zero
    }

    fn select(&mut self, bit: &Poly, a: &Poly, b: &Poly) -> Poly {
        match self.known(bit) {
            Some(0) => a.clone(),
            Some(_) => b.clone(),
            None => {
                let (first, second) = (self.theory.range(a), self.theory.range(b));
                let either = Range::new(first.low.min(second.low), first.high.max(second.high));
                self.name(a + bit * (b - a), either)
            }
        }
    }
}

//! Proves the multiplication of the base point B by a scalar, by induction over the table's rows.
//!
//! After i rows, the invariant is that the code holds the sum of digit j times 32^j B over j < i,
//! as fractions whose denominators are not zero. That sum is defined by the affine addition law.

use dashu_int::ops::Abs;
use keyshare_prover::logic::{Claim, Poly, pow2};
use keyshare_prover::machine::Isa;
use keyshare_prover::verify::{Call, Contract, Form};
use miette::{Result, WrapErr};

use super::fractions::{Fraction, Unit};
use super::run::{Run, fixed};
use super::table::{ROWS, Row, WINDOW};
use crate::contracts::curve::{self, addition_law, affine_cached, cached, is_multiple, ratio};
use crate::contracts::field;
use crate::contracts::lanes::{self, Lanes};
use crate::contracts::types::{mod_p, p};

/// A point of the Edwards curve, as a fraction for x and a fraction for y.
pub(super) type Point = [Fraction; 2];

/// How far the fixed-base sum has come through the rows of the table.
struct Progress {
    rows_used: usize,
    next_row: Row,
    /// The sum of the digits that have been looked up so far, each times its power of 32.
    digits: Poly,
}

impl Progress {
    /// Adds the digit that `lookup` used to `digits`, and moves on to the next row. The call's
    /// inputs are `other_inputs` unrelated values, the row's 48 coordinates, and then the digit.
    fn advance(&mut self, lookup: &Call, other_inputs: usize) {
        self.digits =
            &self.digits + &lookup.inputs[other_inputs + 48] * pow2(WINDOW * self.rows_used);
        (self.rows_used, self.next_row) = (self.rows_used + 1, self.next_row.next());
    }
}

/// One term of the fixed-base sum: an affine multiple of the base point, and the table entry that
/// the code holds for it.
struct Term {
    point: [Poly; 2],
    entry: [Poly; 3],
}

impl Term {
    fn claims(&self) -> Vec<Claim> {
        is_multiple(self.entry.each_ref(), affine_cached(self.point.each_ref()), 1.into())
    }
}

impl<I: Isa> Run<'_, I> {
    /// Symbolically executes the code that computes `scalar` times the base point, and returns the
    /// resulting point. `scalar` must be written as a sum with one symbolic variable for each bit.
    pub(super) fn base_multiple(&mut self, scalar: &Poly) -> Result<Point> {
        let mut progress =
            Progress { rows_used: 0, next_row: Row::first(), digits: Poly::default() };
        let sum = match self.backend.lanes.filter(|_| self.backend.has(&lanes::pick())) {
            Some(lanes) => self.sum_in_lanes(lanes, &mut progress),
            None => self.sum(&mut progress),
        };
        let sum =
            sum.wrap_err_with(|| format!("after {} rows of the table", progress.rows_used))?;
        self.prove([Claim::equal(progress.digits, scalar)], "the digits make up the scalar")?;
        Ok(sum)
    }

    fn sum(&mut self, progress: &mut Progress) -> Result<Point> {
        let mark = self.code.facts().mark();
        let (_, Term { point: [x, y], entry: [plus, minus, _] }) =
            self.look_up(&curve::lookup(), &[], progress)?;
        let [x_num] = self.call(&field::difference(), &[&plus, &minus])?;
        let [y_num] = self.call(&field::sum(), &[&plus, &minus])?;
        let mut sum = [(x, x_num), (y, y_num)].map(|(value, numerator)| Fraction {
            value,
            numerator,
            denominator: Unit::one(),
        });
        let (_, mut term) = self.look_up(&curve::lookup(), &[], progress)?;

        loop {
            let held = sum.iter().flat_map(|part| [&part.numerator, &part.denominator.value]);
            let inputs: Vec<_> = held.chain(&term.entry).cloned().collect();
            let ghosts: Vec<_> =
                sum.iter().map(|part| &part.value).chain(&term.point).cloned().collect();
            let has_more = progress.rows_used < ROWS;
            let (added, next) = if has_more && self.backend.has(&curve::lookup_beside_add()) {
                let (call, next) = self.look_up(&curve::lookup_beside_add(), &inputs, progress)?;
                self.code.learn_from(&call, &curve::add_beside_lookup(), &ghosts)?;
                (call, Some(next))
            } else {
                let call = self.code.call(&curve::add_affine(), &ghosts, &inputs, Form::Whole)?;
                let next = has_more.then(|| self.look_up(&curve::lookup(), &[], progress));
                (call, next.transpose()?.map(|(_, next)| next))
            };

            let [x, y] =
                self.sum_by_the_law([&sum[0].value, &sum[1].value], term.point.each_ref())?;
            let scale = self.product_of_units(&sum[0].denominator, &sum[1].denominator)?;
            sum = [
                self.rescaled(&x, &scale, [&added.outputs[0], &added.outputs[1]])?,
                self.rescaled(&y, &scale, [&added.outputs[2], &added.outputs[3]])?,
            ];
            let invariant =
                sum.iter().flat_map(Fraction::claims).chain(next.iter().flat_map(Term::claims));
            self.code.facts().forget_since(mark, &Vec::from_iter(invariant));
            match next {
                Some(next) => term = next,
                None => return Ok(sum),
            }
        }
    }

    /// Symbolically executes the next call, which must look up a digit in the next row of the
    /// table. Returns the call and the point that it found. The call's first inputs must be
    /// `others`, and its last three outputs are the table entry.
    fn look_up(
        &mut self,
        contract: &Contract,
        others: &[Poly],
        progress: &mut Progress,
    ) -> Result<(Call, Term)> {
        let term = |point: &[Poly; 2], outputs: &[Poly]| Term {
            point: point.clone(),
            entry: fixed(outputs[outputs.len() - 3..].to_vec()),
        };
        let (call, point) = self.code.call_by_cases(
            contract,
            (&[], others),
            (&p(), |digit| progress.next_row.multiple(digit)),
            |point, outputs| term(point, outputs).claims(),
        )?;
        progress.advance(&call, others.len());
        let term = term(&point, &call.outputs);
        Ok((call, term))
    }

    /// Symbolically executes the vector code that multiplies the base point by summing precomputed
    /// multiples of it. The loop invariant is that the four vector lanes hold y, x, x y and 1, each
    /// times the same invertible z, where (x, y) is the sum so far.
    fn sum_in_lanes(&mut self, lanes: Lanes, progress: &mut Progress) -> Result<Point> {
        let mut words: Vec<Poly> =
            (0..lanes.words()).map(|word| i32::from(word == 0 || word == 3).into()).collect();
        let ([mut x, mut y], mut z) = ([0, 1].map(Poly::from), Unit::one());
        let mark = self.code.facts().mark();
        while progress.rows_used < ROWS {
            let (picked, [unsigned_x, term_x, term_y]) = self.pick(progress)?;
            let extended = [&y * &z.value, &x * &z.value, &x * &y * &z.value, z.value.clone()];
            let mut ghosts = Vec::from(extended.map(|value| self.element(&value)));
            ghosts.extend([x.clone(), y.clone(), unsigned_x, term_y.clone(), half()]);
            let law = addition_law([&x, &y], [&term_x, &term_y]);
            let square = self.product_of_units(&z, &z)?;
            let (added, []) = self.code.call_by_cases(
                &lanes.add(),
                (&ghosts, &[words, picked].concat()),
                (&p(), |_| []),
                |[], outputs| lanes.hold_point(outputs, law, square.value.clone()),
            )?;
            words = added.outputs;

            let [new_x, new_y] = self.sum_by_the_law([&x, &y], [&term_x, &term_y])?;
            let [yz, xz, xyz, held_z] = lanes.elements(&words);
            let new_z = self.element(&held_z);
            let x_scale = self.product_of_units(&new_y.denominator, &square)?;
            let y_scale = self.product_of_units(&new_x.denominator, &square)?;
            let product = self.product_of_fractions(&new_x, &new_y)?;
            let held = [
                self.rescaled(&new_x, &x_scale, [&xz, &new_z])?,
                self.rescaled(&new_y, &y_scale, [&yz, &new_z])?,
                self.rescaled(&product, &square, [&xyz, &new_z])?,
            ];
            (x, y, z) = (new_x.value, new_y.value, held[0].denominator.clone());
            let invariant = held.iter().map(|part| mod_p(part.residual(), 0));
            let invariant: Vec<_> = invariant.chain([z.claim(), mod_p(new_z, held_z)]).collect();
            self.code.facts().forget_since(mark, &invariant);
        }

        let [yz, xz, _, held_z] =
            fixed(self.code.call(&lanes.gather(), &[], &words, Form::Whole)?.outputs);
        let mut gathered = |value: Poly, numerator| {
            let fraction = Fraction { numerator: &value * &z.value, value, denominator: z.clone() };
            self.rescaled(&fraction, &Unit::one(), [numerator, &held_z])
        };
        Ok([gathered(x, &xz)?, gathered(y, &yz)?])
    }

    /// Symbolically executes the next call, which must be to `pick`. That routine returns the table
    /// entry for a digit's absolute value, and the digit's sign. Returns the call's outputs, and
    /// three coordinates: x of the entry, x with the digit's sign applied, and y.
    fn pick(&mut self, progress: &mut Progress) -> Result<(Vec<Poly>, [Poly; 3])> {
        let (call, coordinates) = self.code.call_by_cases(
            &lanes::pick(),
            (&[], &[]),
            (&p(), |digit| {
                let [unsigned_x, _] = progress.next_row.multiple(&digit.abs());
                let [x, y] = progress.next_row.multiple(digit);
                [unsigned_x, x, y]
            }),
            |[unsigned_x, x, y], outputs| {
                let (entry, is_negative) = ([0, 1, 2, 3].map(|i| &outputs[i]), &outputs[4]);
                let signed = mod_p(x, unsigned_x - unsigned_x * is_negative * 2);
                [is_multiple(entry, cached([unsigned_x, y]), half()), vec![signed]].concat()
            },
        )?;
        progress.advance(&call, 0);
        Ok((call.outputs, coordinates))
    }
}

/// Returns 1/2 mod p, which is the Z coordinate of every entry of the table.
fn half() -> Poly {
    ratio(1.into(), 2.into()).into()
}

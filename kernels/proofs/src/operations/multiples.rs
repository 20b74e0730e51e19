//! The two scalar multiplications of X25519, each as far as a fraction for its u-coordinate.

use dashu_int::IBig;
use keyshare_prover::logic::{Claim, Poly, pow2};
use keyshare_prover::machine::{Isa, Words};
use keyshare_prover::verify::Contract;
use miette::{Result, WrapErr};

use super::run::Run;
use crate::contracts::lanes::{self, Lanes};
use crate::contracts::types::{mod_p, order};
use crate::contracts::{curve, field, scalar};

impl<I: Isa> Run<'_, I> {
    /// RFC 7748, section 5, where the low bit of k is known. `ladder_step` is the body of its loop.
    pub(super) fn ladder(&mut self, k: &Poly, u: &Poly) -> Result<[Poly; 2]> {
        let x_1 = self.code.algebra().wrap(u, 255);
        let (mut swaps, mut previous) = (Vec::new(), Poly::default());
        for t in (0..255).rev() {
            let k_t = self.code.algebra().extract(k, t, 1);
            swaps.push(&previous + &k_t - &previous * &k_t * 2);
            previous = k_t;
        }

        let mut rungs = [1.into(), 0.into(), x_1.clone(), 1.into()];
        if let Some(lanes) = self.lanes {
            let mut words = self.call_with(&lanes.spread(), &[], &rungs, false)?;
            let factors = self.call_with(
                &lanes.spread(),
                &[],
                &[0.into(), 0.into(), 1.into(), x_1.clone()],
                false,
            )?;
            let step = lanes.ladder_step();
            for swap in &swaps {
                let ghosts = [&lanes.elements(&words)[..], std::slice::from_ref(&x_1)].concat();
                words = self.call_with(
                    &step,
                    &ghosts,
                    words.iter().chain(&factors).chain([swap]),
                    false,
                )?;
            }
            rungs = self.call(&lanes.gather(), &words)?;
        } else {
            let step = curve::ladder_step();
            for swap in &swaps {
                rungs = self.call(&step, rungs.iter().chain([&x_1, swap]))?;
            }
        }
        let [x_2, z_2, x_3, z_3] = rungs;
        Ok(if previous.constant().expect("the low bit is known").is_one() {
            [x_3, z_3]
        } else {
            [x_2, z_2]
        })
    }

    /// k B, as the sum of digit i times 32^i B, over signed digits of k mod L.
    pub(super) fn base_multiple(&mut self, k: &Poly) -> Result<[Poly; 2]> {
        let reduced = self.code.call(&scalar::scalar_mul(), &[], true)?.outputs.remove(0);
        self.code.prove([Claim::congruent(&reduced, k, order())], "the scalar is reduced mod L")?;
        let mut rows = Rows { next: 0, base: Affine::base(), digits: Poly::default() };
        let [y_num, y_den] = match self.lanes {
            Some(lanes) => self.sum_in_lanes(lanes, &mut rows)?,
            None => self.sum(&mut rows)?,
        };
        self.code.prove([Claim::equal(rows.digits, reduced)], "the digits make up the scalar")?;

        // u = (1 + y) / (1 - y), by RFC 7748, section 4.1.
        let [y_num] = self.call(&field::canonical(), [&y_num])?;
        let [numerator] = self.call(&field::sum(), [&y_den, &y_num])?;
        let [denominator] = self.call(&field::difference(), [&y_den, &y_num])?;
        Ok([numerator, denominator])
    }

    fn sum(&mut self, rows: &mut Rows) -> Result<[Poly; 2]> {
        let first = self.next_term(&curve::lookup(), rows)?;
        let ([x], [y]) =
            (self.call(&field::difference(), &first[..2])?, self.call(&field::sum(), &first[..2])?);
        let mut sum = [x, 1.into(), y, 1.into()];
        let mut term = self.next_term(&curve::lookup(), rows)?;
        while rows.next < ROWS {
            if self.looks_up_while_adding {
                let mut call = self.code.call(&curve::lookup_beside_add(), &[], false)?;
                let table = call.inputs.split_off(sum.len() + term.len());
                let added = call.inputs.iter().zip(sum.iter().chain(&term));
                let same = added.map(|(given, expected)| Claim::equal(given, expected));
                self.code.prove(same, "the last entry is added to the sum so far")?;
                self.is_next_row(table, rows)?;
                term = call.outputs.split_off(sum.len());
                sum.clone_from_slice(&call.outputs);
            } else {
                sum = self.call(&curve::add_affine(), sum.iter().chain(&term))?;
                term = self.next_term(&curve::lookup(), rows)?;
            }
        }
        let [_, _, y_num, y_den] = self.call(&curve::add_affine(), sum.iter().chain(&term))?;
        Ok([y_num, y_den])
    }

    fn sum_in_lanes(&mut self, lanes: Lanes, rows: &mut Rows) -> Result<[Poly; 2]> {
        // The identity: Y = Z = 1.
        let mut sum: Vec<Poly> =
            (0..lanes.words()).map(|word| i32::from(word == 0 || word == 3).into()).collect();
        while rows.next < ROWS {
            let term = self.next_term(&lanes::pick(), rows)?;
            sum = self.call_with(
                &lanes.add(),
                &lanes.elements(&sum),
                sum.iter().chain(&term),
                false,
            )?;
        }
        let [y, _, _, z] = self.call(&lanes.gather(), &sum)?;
        Ok([y, z])
    }

    /// The next call looks up some digit in the next row of the table.
    fn next_term(&mut self, lookup: &Contract, rows: &mut Rows) -> Result<Vec<Poly>> {
        let call = self.code.call(lookup, &[], false)?;
        self.is_next_row(call.inputs, rows)?;
        Ok(call.outputs)
    }

    /// `inputs` are the next row of the table, some digit, and the identity.
    fn is_next_row(&mut self, mut inputs: Vec<Poly>, rows: &mut Rows) -> Result<()> {
        rows.digits = &rows.digits + inputs.remove(48) * pow2(5 * rows.next);
        let multiples =
            std::iter::successors(Some(rows.base.clone()), |point| Some(point.add(&rows.base)));
        let multiples: Vec<_> = multiples.take(16).collect();
        // An affine addend has 1 for its fourth element, where one is asked for.
        let entries = multiples
            .iter()
            .flat_map(Affine::addend)
            .chain(Affine::IDENTITY.addend())
            .chain([1.into()]);
        let claims = inputs.iter().zip(entries).map(|(held, entry)| mod_p(held, entry));
        self.code
            .prove(claims, "the table is right")
            .wrap_err_with(|| format!("in row {}", rows.next))?;
        (rows.next, rows.base) = (rows.next + 1, multiples[15].add(&multiples[15]));
        Ok(())
    }
}

const ROWS: usize = 51;

struct Rows {
    next: usize,
    /// 32^next B.
    base: Affine,
    /// The sum of the digits so far, each times its power of 32.
    digits: Poly,
}

#[derive(Clone)]
struct Affine([IBig; 2]);

impl Affine {
    const IDENTITY: Self = Self([IBig::ZERO, IBig::ONE]);

    /// B, from RFC 8032, section 5.1.
    fn base() -> Self {
        let x = "15112221349535400772501151409588531511454012693041857206046113283949847762202";
        Self([x.parse().expect("it is a number"), curve::ratio(4.into(), 5.into())])
    }

    fn add(&self, other: &Self) -> Self {
        let [a, b] = [self, other].map(|point| point.0.each_ref().map(Poly::from));
        let [x, x_over, y, y_over] =
            curve::addition_law(a.each_ref(), b.each_ref()).map(|value| value.coefficient(&[]));
        Self([curve::ratio(x, x_over), curve::ratio(y, y_over)])
    }

    fn addend(&self) -> [Poly; 3] {
        curve::affine_addend(self.0.each_ref().map(Poly::from).each_ref())
    }
}

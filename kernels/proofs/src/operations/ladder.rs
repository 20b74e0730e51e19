//! Proves the Montgomery ladder by induction over its steps.
//!
//! The invariant is that the code's four field elements are x_2, z_2, x_3 and z_3 of RFC 7748,
//! section 5, mod p.

use keyshare_prover::logic::{Claim, Poly};
use keyshare_prover::machine::{Isa, Words};
use keyshare_prover::verify::{Contract, Form};
use miette::{Result, WrapErr};

use super::run::Run;
use crate::contracts::curve::{self, is_multiple, ladder_body};
use crate::contracts::types::p;

/// The number of ladder steps. There is a step for each bit of the scalar, from the top down.
pub(crate) const STEPS: usize = 255;

/// Returns RFC 7748's x_2, z_2, x_3 and z_3 before the ladder's first step.
pub(crate) fn start(x_1: &Poly) -> [Poly; 4] {
    [1.into(), 0.into(), x_1.clone(), 1.into()]
}

/// Returns the swap bit of a ladder step, which is the XOR of the step's bit of the scalar and the
/// previous step's bit.
pub(crate) fn swap(previous: &Poly, bit: &Poly) -> Poly {
    previous + bit - previous * bit * 2
}

/// The ladder's loop invariant. Given the values that the code holds, and RFC 7748's x_2, z_2, x_3
/// and z_3, it returns the claims that the former represent the latter.
type Invariant<'a> = dyn Fn(&[Poly], &[Poly; 4]) -> Vec<Claim> + 'a;

/// What the ladder's proof needs to know about a backend's ladder step and the state that it keeps.
struct Steps<'a> {
    contract: Contract,
    /// Whether the ladder step's pre- and postconditions are stated in terms of RFC 7748's x_1,
    /// x_2, z_2, x_3 and z_3 as ghost variables, which exist only in the proof.
    has_ghosts: bool,
    /// The ladder step's inputs that are the same in every step, such as the peer's u-coordinate.
    /// In the list of inputs, they come after the two points and before the swap bit.
    constants: Vec<Poly>,
    holds: &'a Invariant<'a>,
}

impl<I: Isa> Run<'_, I> {
    /// Symbolically executes the code's Montgomery ladder on the scalar `k` and the coordinate `u`.
    /// Returns the code's values for RFC 7748's final x_2 and z_2. `k` must be even.
    pub(super) fn ladder(&mut self, k: &Poly, u: &Poly) -> Result<[Poly; 2]> {
        let low_bits = self.code.algebra().wrap(u, 255);
        let x_1 = self.code.facts().name(&low_bits);
        let start = start(&x_1);
        let one_by_one = |points: &[Poly], rfc: &[Poly; 4]| {
            is_multiple([0, 1, 2, 3].map(|i| &points[i]), rfc.clone(), 1.into())
        };

        let (points, rfc) = match self.backend.lanes {
            Some(lanes) => {
                let words = self.code.call(&lanes.spread(), &[], &start, Form::Whole)?.outputs;
                let factors = [0.into(), 0.into(), 1.into(), x_1.clone()];
                let steps = Steps {
                    contract: lanes.ladder_step(),
                    has_ghosts: true,
                    constants: self.code.call(&lanes.spread(), &[], &factors, Form::Whole)?.outputs,
                    holds: &|words, rfc| lanes.hold(words, rfc.each_ref()),
                };
                let (words, rfc) = self.ladder_loop(&steps, (k, &x_1), words, start)?;
                (self.code.call(&lanes.gather(), &[], &words, Form::Whole)?.outputs, rfc)
            }
            None => {
                let (contract, constants) = (curve::ladder_step(), vec![x_1.clone()]);
                let steps = Steps { contract, has_ghosts: false, constants, holds: &one_by_one };
                self.ladder_loop(&steps, (k, &x_1), start.to_vec(), start)?
            }
        };
        self.prove(one_by_one(&points, &rfc), "the ladder ends with the RFC's values")?;
        Ok([points[0].clone(), points[1].clone()])
    }

    fn ladder_loop(
        &mut self,
        steps: &Steps,
        (k, x_1): (&Poly, &Poly),
        mut held: Vec<Poly>,
        mut rfc: [Poly; 4],
    ) -> Result<(Vec<Poly>, [Poly; 4])> {
        self.prove((steps.holds)(&held, &rfc), "the ladder starts with the RFC's values")?;
        let (mark, mut previous) = (self.code.facts().mark(), Poly::default());
        for t in (0..STEPS).rev() {
            let k_t = self.code.algebra().extract(k, t, 1);
            let swap = swap(&previous, &k_t);
            let ghosts = if steps.has_ghosts {
                [&rfc[..], std::slice::from_ref(x_1)].concat()
            } else {
                Vec::new()
            };
            let (call, next) = self
                .code
                .call_by_cases(
                    &steps.contract,
                    (&ghosts, &[&held[..], &steps.constants, &[swap]].concat()),
                    (&p(), |swap| ladder_body(rfc.each_ref(), x_1, &swap.into())),
                    |next, outputs| (steps.holds)(outputs, next),
                )
                .wrap_err_with(|| format!("at bit {t} of the scalar"))?;
            (held, rfc, previous) = (call.outputs, next, k_t);
            self.code.facts().forget_since(mark, &(steps.holds)(&held, &rfc));
        }
        self.prove([Claim::equal(previous, 0)], "the RFC's last swap does nothing")?;
        Ok((held, rfc))
    }
}

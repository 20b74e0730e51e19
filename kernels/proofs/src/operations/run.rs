//! Following compiled code from one call of a routine to the next.

use dashu_int::IBig;
use keyshare_prover::logic::{Claim, Poly};
use keyshare_prover::machine::{Isa, Program};
use keyshare_prover::verify::{Caller, Contract};
use miette::Result;

use super::DECLASSIFY;
use crate::backends::Backend;
use crate::contracts::inversion::{self, ROUNDS};
use crate::contracts::lanes::Lanes;
use crate::contracts::types::{mod_p, p};
use crate::contracts::{curve, field};

pub(super) struct Run<'a, I: Isa> {
    pub(super) code: Caller<'a, I>,
    pub(super) lanes: Option<Lanes>,
    pub(super) looks_up_while_adding: bool,
}

impl<'a, I: Isa> Run<'a, I> {
    pub(super) fn new(program: &'a Program<I>, backend: &Backend<I>) -> Result<Self> {
        let routines =
            backend.routines.iter().map(|routine| backend.function(program.binary, routine));
        let callees =
            routines.chain([program.binary.function(DECLASSIFY)]).collect::<Result<_>>()?;
        Ok(Self {
            code: Caller::new(program, callees),
            lanes: backend.lanes,
            looks_up_while_adding: backend.has(&curve::lookup_beside_add()),
        })
    }

    /// The next call must be to this routine, with these inputs. Gives its outputs.
    pub(super) fn call<'p, const O: usize>(
        &mut self,
        contract: &Contract,
        inputs: impl IntoIterator<Item = &'p Poly>,
    ) -> Result<[Poly; O]> {
        self.call_with(contract, &[], inputs, false).map(fixed)
    }

    pub(super) fn call_with<'p>(
        &mut self,
        contract: &Contract,
        ghosts: &[Poly],
        inputs: impl IntoIterator<Item = &'p Poly>,
        bitwise: bool,
    ) -> Result<Vec<Poly>> {
        let (call, inputs) = (self.code.call(contract, ghosts, bitwise)?, Vec::from_iter(inputs));
        assert_eq!(call.inputs.len(), inputs.len(), "{} has other inputs", contract.name);
        let same =
            call.inputs.iter().zip(inputs).map(|(given, expected)| Claim::equal(given, expected));
        self.code.prove(same, &format!("{} is given the right arguments", contract.name))?;
        Ok(call.outputs)
    }

    pub(super) fn mul(&mut self, a: &Poly, b: &Poly) -> Result<Poly> {
        self.call(&field::mul(), [a, b]).map(|[product]| product)
    }

    pub(super) fn canonical(&mut self, value: &Poly) -> Result<Poly> {
        self.call_with(&field::canonical(), &[], [value], true).map(fixed).map(|[value]| value)
    }

    /// d f, where f = d x is what the divsteps leave of gcd(p, x). That is ±1, which makes this
    /// 1 / x; or it is p, if x is 0, which makes this 0. Either way it is x^(p - 2).
    pub(super) fn invert(&mut self, value: &Poly) -> Result<Poly> {
        let x = self.canonical(value)?;
        let mut state = [0.into(), 1.into(), p().into(), x.clone(), (-1).into()];
        for round in 0..ROUNDS {
            state = self
                .call_with(
                    &inversion::divsteps(),
                    &[x.clone(), IBig::from(round).into()],
                    &state,
                    false,
                )
                .map(fixed)?;
        }
        let [d, _, f, _, _] = &state;
        self.code.prove([mod_p(f, d * x)], "f = d x")?;
        let ([d], [f]) =
            (self.call(&field::reduce_signed(), [d])?, self.call(&field::reduce_signed(), [f])?);
        self.mul(&d, &f)
    }
}

fn fixed<const N: usize>(outputs: Vec<Poly>) -> [Poly; N] {
    outputs.try_into().expect("the routine has this many outputs")
}

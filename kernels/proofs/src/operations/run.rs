//! Helpers with which the proof of a whole operation, such as signing, symbolically executes
//! compiled code from one call of an assembly routine to the next.

use dashu_int::IBig;
use keyshare_prover::logic::{Claim, Poly, Range, pow2};
use keyshare_prover::machine::{Binary, Isa, Program, StackAlignment, Words};
use keyshare_prover::verify::{Buffer, Caller, Contract, Form, Type};
use miette::Result;

use super::DECLASSIFY;
use crate::backends::Backend;
use crate::contracts::field;
use crate::contracts::inversion::{self, ROUNDS};
use crate::contracts::types::p;

#[derive(Clone)]
pub(super) struct Run<'a, I: Isa> {
    pub(super) code: Caller<'a, I>,
    pub(super) backend: &'a Backend<I>,
    binary: &'a Binary,
    stack: StackAlignment,
}

/// The symbolic result of inverting a field element x by divsteps.
pub(super) struct Inverse {
    pub(super) value: Poly,
    /// The greatest common divisor of p and x, up to its sign. `value` times x is the square of
    /// this divisor, mod p.
    pub(super) gcd: Poly,
}

impl<'a, I: Isa> Run<'a, I> {
    pub(super) fn new(
        program: &'a Program<I>,
        backend: &'a Backend<I>,
        stack: StackAlignment,
    ) -> Result<Self> {
        let binary = program.binary;
        let routines = backend.routines.iter().map(|routine| backend.function(binary, routine));
        let callees = routines.chain([binary.function(DECLASSIFY)]).collect::<Result<_>>()?;
        let code = Caller::new(program, callees, backend.platform.outlined(binary)?);
        Ok(Self { code, backend, binary, stack })
    }

    pub(super) fn enter(&mut self, function: &str, arguments: &[&Poly]) -> Result<()> {
        self.code.enter(self.binary.function(function)?, self.stack, arguments)
    }

    /// Returns the type and the value of the last field of a private key's struct. That field holds
    /// the number of the backend that the key uses.
    pub(super) fn backend_field(&self) -> (Type, Poly) {
        (Type::word("a backend", Range::new(0, 255)), i32::from(self.backend.number).into())
    }

    /// Symbolically executes the code through its next call, and returns that call's outputs. The
    /// call must be to the routine that `contract` specifies, and must pass it `inputs`.
    pub(super) fn call<const O: usize>(
        &mut self,
        contract: &Contract,
        inputs: &[&Poly],
    ) -> Result<[Poly; O]> {
        let inputs: Vec<_> = inputs.iter().copied().cloned().collect();
        self.code.call(contract, &[], &inputs, Form::Whole).map(|call| fixed(call.outputs))
    }

    /// Symbolically executes the code through its next call, and returns that call's first output.
    /// The call must be to the routine that `contract` specifies, with any inputs that meet its
    /// preconditions.
    pub(super) fn next_output(&mut self, contract: &Contract, form: Form) -> Result<Poly> {
        self.code.call(contract, &[], &[], form).map(|mut call| call.outputs.remove(0))
    }

    pub(super) fn mul(&mut self, a: &Poly, b: &Poly) -> Result<Poly> {
        self.call(&field::mul(), &[a, b]).map(|[product]| product)
    }

    pub(super) fn canonical(&mut self, value: &Poly, form: Form) -> Result<Poly> {
        let call = self.code.call(&field::canonical(), &[], std::slice::from_ref(value), form);
        call.map(|mut call| call.outputs.remove(0))
    }

    /// Symbolically executes the code that inverts x = `value` mod p, by divsteps.
    ///
    /// The divsteps end with f = ±gcd(p, x) and a coefficient d for which f = d x mod p. The result
    /// is d f. Either f is ±1 and the result is 1 / x, or x is 0, f is p and the result is 0. In
    /// both cases the result is x^(p - 2).
    pub(super) fn invert(&mut self, value: &Poly) -> Result<Inverse> {
        let x = self.canonical(value, Form::Bits)?;
        let mut state = Vec::from(inversion::start(&x));
        for round in 0..ROUNDS {
            let ghosts = [x.clone(), IBig::from(round).into()];
            state = self.code.call(&inversion::divsteps(), &ghosts, &state, Form::Whole)?.outputs;
        }
        let (d, f) = (&state[0], &state[2]);
        let [small_d] = self.call(&field::reduce_signed(), &[d])?;
        let [small_f] = self.call(&field::reduce_signed(), &[f])?;
        let inverse = self.mul(&small_d, &small_f)?;
        let parts = [
            (&inverse - &small_d * &small_f, value.clone()),
            (&small_d - d, value * &small_f),
            (&small_f - f, value * d),
            (&x - value, -(d * f)),
            (f - d * &x, -f),
        ];
        self.deduce(&inverse * value - f * f, &parts, "the inversion leaves the gcd")?;
        Ok(Inverse { value: inverse, gcd: f.clone() })
    }

    /// Proves that `goal` is zero mod p. `parts` holds pairs (z, c), in which z must be provably
    /// zero mod p. The sum of all the products z c must equal `goal`.
    pub(super) fn deduce(&mut self, goal: Poly, parts: &[(Poly, Poly)], what: &str) -> Result<()> {
        self.code.facts().deduce(goal, &p(), parts, what)
    }

    /// Returns a new variable for the remainder of `value` mod p.
    pub(super) fn element(&mut self, value: &Poly) -> Poly {
        self.code.facts().residue(value, &p())
    }

    pub(super) fn prove(
        &mut self,
        claims: impl IntoIterator<Item = Claim>,
        what: &str,
    ) -> Result<()> {
        self.code.facts().prove(claims, what)
    }

    /// Clamps 32 bytes to a scalar as RFC 7748 and RFC 8032 do: keeps bits 3 to 253, and sets bit
    /// 254.
    pub(super) fn clamped(&mut self, bytes: &Poly) -> Poly {
        let [upper, _] = self.code.algebra().split(bytes, 3);
        self.code.algebra().wrap(&upper, 251) * 8 + pow2(254)
    }

    /// Runs the code to its return, and proves that `result` holds the `fields`. Each field is an
    /// offset, a size in bytes and a value.
    pub(super) fn returns(
        &mut self,
        result: &Buffer,
        fields: impl IntoIterator<Item = (u64, usize, Poly)>,
    ) -> Result<()> {
        self.code.finish()?;
        fields.into_iter().try_for_each(|(offset, size, value)| {
            let returned = self.code.bytes(result, offset, size)?;
            self.prove([Claim::equal(returned, value)], "the result is returned")
        })
    }
}

pub(super) fn fixed<const N: usize>(outputs: Vec<Poly>) -> [Poly; N] {
    outputs.try_into().expect("the routine has this many outputs")
}

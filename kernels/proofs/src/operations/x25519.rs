//! The two X25519 operations call the proved routines on the right values, within their bounds.
//!
//! Each function here is the algorithm, written in calls. The compiled code is run beside it on
//! all inputs at once, and must make the same calls with the same arguments.

use dashu_int::IBig;
use keyshare_prover::logic::{Claim, Poly, Range, pow2};
use keyshare_prover::machine::{Isa, Program, Words};
use keyshare_prover::search::divstep_hull;
use keyshare_prover::verify::{Caller, Contract, Type};
use miette::{Result, WrapErr};

use super::secrets::Secret;
use super::{AGREE, DECLASSIFY, PUBLIC_KEY};
use crate::backends::Backend;
use crate::contracts::inversion::{ROUNDS, STEPS_IN_ROUND};
use crate::contracts::types::{mod_p, order, p, wide};
use crate::contracts::{curve, field, inversion, scalar};

type Proof<I> = fn(&Program<I>, &Backend<I>) -> Result<()>;

/// The proof that an operation is composed rightly, if it has one.
pub(crate) fn proof_of<I: Isa>(operation: Secret) -> Option<Proof<I>> {
    match operation {
        Secret::PublicKey => Some(public_key),
        Secret::Agreement => Some(shared_secret),
        Secret::SigningKey | Secret::Signature => None,
    }
}

/// RFC 7748, section 5, for any stored scalar k and any u. `ladder_step` is the body of its loop.
fn shared_secret<I: Isa>(program: &Program<I>, backend: &Backend<I>) -> Result<()> {
    (0..2).try_for_each(|k_0| {
        let mut run = Run::new(program, backend)?;
        let k = run.0.any(&Type::new("a scalar's upper bits", Range::below(pow2(255)), 4, 64)) * 2
            + k_0;
        let u = run.0.any(&wide());
        // A `Result` has its tag first.
        let [result, key, peer] =
            [run.0.buffer(33, &[]), run.key(&k, backend), run.0.buffer(32, &[(&wide(), &u)])];
        run.0.enter(program.binary.function(AGREE)?, &[result, key, peer])?;

        let x_1 = run.0.algebra().wrap(&u, 255);
        let (mut rungs, mut swap) = ([1.into(), 0.into(), x_1.clone(), 1.into()], Poly::default());
        let step = curve::ladder_step();
        for t in (0..255).rev() {
            let k_t = run.0.algebra().extract(&k, t, 1);
            let [x_2, z_2, x_3, z_3] = &rungs;
            let either = &swap + &k_t - &swap * &k_t * 2;
            rungs = run
                .call(&step, [x_2, z_2, x_3, z_3, &x_1, &either])
                .wrap_err_with(|| format!("at bit {t}"))?;
            swap = k_t;
        }
        let [x_2, z_2, x_3, z_3] = rungs;
        let (x_2, z_2) = if k_0 == 1 { (x_3, z_3) } else { (x_2, z_2) };
        let inverse = run.invert(&z_2)?;
        let [quotient] = run.call(&field::mul(), [&x_2, &inverse])?;
        let shared = run.canonical(&quotient)?;

        let mut all_zero = run.0.clone();
        all_zero.suppose("declassify", 1)?;
        all_zero.finish()?;
        let tag = all_zero.bytes(result, 1)?;
        all_zero.prove([Claim::equal(tag, 1)], "a secret of zero is refused")?;

        run.0.suppose("declassify", 0)?;
        run.0.finish()?;
        let claims = [
            Claim::equal(run.0.bytes(result, 1)?, 0),
            Claim::equal(run.0.bytes(result + 1, 32)?, shared),
        ];
        run.0.prove(claims, "the result is returned")
    })
}

/// The u-coordinate of k B: the sum of digit i times 32^i B, over signed digits of k mod L.
fn public_key<I: Isa>(program: &Program<I>, backend: &Backend<I>) -> Result<()> {
    let mut run = Run::new(program, backend)?;
    let k = run.0.any(&wide());
    let [result, key] = [run.0.buffer(32, &[]), run.key(&k, backend)];
    run.0.enter(program.binary.function(PUBLIC_KEY)?, &[result, key])?;
    let reduced = run.0.call(&scalar::scalar_mul(), &[], true)?.outputs.remove(0);
    run.0.prove([Claim::congruent(&reduced, k, order())], "the scalar is reduced mod L")?;

    let (mut digits, mut row_base, mut sum) = (Poly::default(), Affine::base(), None::<[Poly; 4]>);
    for row in 0..51 {
        let mut call = run.0.call(&curve::lookup(), &[], false)?;
        digits = digits + call.inputs.remove(48) * pow2(5 * row);
        let multiples: Vec<_> =
            std::iter::successors(Some(row_base.clone()), |point| Some(point.add(&row_base)))
                .take(16)
                .collect();
        let entries = multiples.iter().flat_map(Affine::addend).chain(Affine::IDENTITY.addend());
        run.0.prove(
            call.inputs.iter().zip(entries).map(|(held, entry)| mod_p(held, entry)),
            "the table is right",
        )?;
        row_base = multiples[15].add(&multiples[15]);

        let [plus, minus, t2d] = [0, 1, 2].map(|i| &call.outputs[i]);
        sum = Some(match &sum {
            Some([x_num, x_den, y_num, y_den]) => {
                run.call(&curve::add_affine(), [x_num, x_den, y_num, y_den, plus, minus, t2d])?
            }
            None => {
                let ([x], [y]) = (
                    run.call(&field::difference(), [plus, minus])?,
                    run.call(&field::sum(), [plus, minus])?,
                );
                [x, 1.into(), y, 1.into()]
            }
        });
    }
    run.0.prove([Claim::equal(digits, reduced)], "the digits make up the scalar")?;

    // u = (1 + y) / (1 - y), by RFC 7748, section 4.1.
    let [_, _, y_num, y_den] = sum.expect("there are rows");
    let [y_num] = run.call(&field::canonical(), [&y_num])?;
    let [numerator] = run.call(&field::sum(), [&y_den, &y_num])?;
    let [denominator] = run.call(&field::difference(), [&y_den, &y_num])?;
    let inverse = run.invert(&denominator)?;
    let [quotient] = run.call(&field::mul(), [&numerator, &inverse])?;
    let u = run.canonical(&quotient)?;
    run.0.finish()?;
    let returned = run.0.bytes(result, 32)?;
    run.0.prove([Claim::equal(returned, u)], "the result is returned")
}

/// The divsteps that `Run::invert` finds take every 0 <= g <= f = p to g = 0.
pub(crate) fn divsteps_are_enough() -> Result<()> {
    divstep_hull().check(&p(), ROUNDS * STEPS_IN_ROUND)
}

struct Run<'a, I: Isa>(Caller<'a, I>);

impl<'a, I: Isa> Run<'a, I> {
    fn new(program: &'a Program<I>, backend: &Backend<I>) -> Result<Self> {
        let routines =
            backend.routines.iter().map(|routine| backend.function(program.binary, routine));
        Ok(Self(Caller::new(
            program,
            routines.chain([program.binary.function(DECLASSIFY)]).collect::<Result<_>>()?,
        )))
    }

    fn key(&mut self, scalar: &Poly, backend: &Backend<I>) -> u64 {
        let number = Type::word("a backend", Range::new(0, 255));
        self.0.buffer(33, &[(&wide(), scalar), (&number, &i32::from(backend.number).into())])
    }

    fn call<const A: usize, const O: usize>(
        &mut self,
        contract: &Contract,
        arguments: [&Poly; A],
    ) -> Result<[Poly; O]> {
        self.call_with(contract, &[], arguments, false)
    }

    fn call_with<const A: usize, const O: usize>(
        &mut self,
        contract: &Contract,
        ghosts: &[Poly],
        arguments: [&Poly; A],
        bitwise: bool,
    ) -> Result<[Poly; O]> {
        let call = self.0.call(contract, ghosts, bitwise)?;
        assert_eq!(
            (call.inputs.len(), call.outputs.len()),
            (A, O),
            "{} has other arguments",
            contract.name
        );
        let same = call
            .inputs
            .iter()
            .zip(arguments)
            .map(|(given, expected)| Claim::equal(given, expected));
        self.0.prove(same, &format!("{} is given the right arguments", contract.name))?;
        Ok(std::array::from_fn(|i| call.outputs[i].clone()))
    }

    fn canonical(&mut self, value: &Poly) -> Result<Poly> {
        self.call_with(&field::canonical(), &[], [value], true).map(|[value]| value)
    }

    /// d f, where f = d x is what the divsteps leave of gcd(p, x). That is ±1, which makes this
    /// 1 / x; or it is p, if x is 0, which makes this 0. Either way it is x^(p - 2).
    fn invert(&mut self, value: &Poly) -> Result<Poly> {
        let x = self.canonical(value)?;
        let mut state = [0.into(), 1.into(), p().into(), x.clone(), (-1).into()];
        for round in 0..ROUNDS {
            state = self.call_with(
                &inversion::divsteps(),
                &[x.clone(), IBig::from(round).into()],
                state.each_ref(),
                false,
            )?;
        }
        let [d, _, f, _, _] = &state;
        self.0.prove([mod_p(f, d * x)], "f = d x")?;
        let ([d], [f]) =
            (self.call(&field::reduce_signed(), [d])?, self.call(&field::reduce_signed(), [f])?);
        self.call(&field::mul(), [&d, &f]).map(|[inverse]| inverse)
    }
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

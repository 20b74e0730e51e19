//! The X25519 operations call the proved routines on the right values, within their bounds.
//!
//! Each function here is the algorithm, written in calls. The compiled code is run beside it on
//! all inputs at once, and must make the same calls with the same arguments.

use keyshare_prover::logic::{Claim, Poly, Range, pow2};
use keyshare_prover::machine::{Isa, Program};
use keyshare_prover::search::divstep_hull;
use keyshare_prover::verify::Type;
use miette::Result;

use super::run::Run;
use super::secrets::Secret;
use super::{AGREE, PUBLIC_KEY, RESPOND};
use crate::backends::Backend;
use crate::contracts::inversion::{ROUNDS, STEPS_IN_ROUND};
use crate::contracts::types::{p, wide};

type Proof<I> = fn(&Program<I>, &Backend<I>) -> Result<()>;

/// The proof that an operation is composed rightly, if it has one.
pub(crate) fn proof_of<I: Isa>(operation: Secret) -> Option<Proof<I>> {
    match operation {
        Secret::PublicKey => Some(public_key),
        Secret::Agreement => Some(shared_secret),
        Secret::Response => Some(response),
        Secret::SigningKey | Secret::Signature => None,
    }
}

/// The divsteps that `Run::invert` finds take every 0 <= g <= f = p to g = 0.
pub(crate) fn divsteps_are_enough() -> Result<()> {
    divstep_hull().check(&p(), ROUNDS * STEPS_IN_ROUND)
}

fn public_key<I: Isa>(program: &Program<I>, backend: &Backend<I>) -> Result<()> {
    let mut run = Run::new(program, backend)?;
    let k = run.code.any(&wide());
    let [result, key] = [run.code.buffer(32, &[]), key(&mut run, &k, backend)];
    run.code.enter(program.binary.function(PUBLIC_KEY)?, &[result, key])?;

    let [numerator, denominator] = run.base_multiple(&k)?;
    let inverse = run.invert(&denominator)?;
    let u = encode(&mut run, &numerator, &inverse)?;
    returns(&mut run, [(result, 32, u)])
}

fn shared_secret<I: Isa>(program: &Program<I>, backend: &Backend<I>) -> Result<()> {
    with_a_peer(program, backend, AGREE, |run, k, u| {
        let [x_2, z_2] = run.ladder(k, u)?;
        let inverse = run.invert(&z_2)?;
        Ok([encode(run, &x_2, &inverse)?])
    })
}

/// Both fractions by one inversion, since 1 / a = b / (a b).
fn response<I: Isa>(program: &Program<I>, backend: &Backend<I>) -> Result<()> {
    with_a_peer(program, backend, RESPOND, |run, k, u| {
        let ([numerator, denominator], [x_2, z_2]) = (run.base_multiple(k)?, run.ladder(k, u)?);
        let product = run.mul(&denominator, &z_2)?;
        let inverse = run.invert(&product)?;
        let first = run.mul(&inverse, &z_2)?;
        let public = encode(run, &numerator, &first)?;
        let second = run.mul(&inverse, &denominator)?;
        Ok([public, encode(run, &x_2, &second)?])
    })
}

/// For any stored scalar and any peer's key, `function` returns what `algorithm` gives, or an error
/// if the declassified bit is set.
fn with_a_peer<I: Isa, const N: usize>(
    program: &Program<I>,
    backend: &Backend<I>,
    function: &str,
    algorithm: fn(&mut Run<I>, &Poly, &Poly) -> Result<[Poly; N]>,
) -> Result<()> {
    (0..2).try_for_each(|k_0| {
        let mut run = Run::new(program, backend)?;
        let k = run.code.any(&Type::new("a scalar's upper bits", Range::below(pow2(255)), 4, 64))
            * 2
            + k_0;
        let u = run.code.any(&wide());
        let [result, key, peer] = [
            run.code.buffer(1 + 32 * N, &[]),
            key(&mut run, &k, backend),
            run.code.buffer(32, &[(&wide(), &u)]),
        ];
        run.code.enter(program.binary.function(function)?, &[result, key, peer])?;
        let values = algorithm(&mut run, &k, &u)?;

        // A `Result` has its tag first.
        let mut all_zero = Run { code: run.code.clone(), ..run };
        all_zero.code.suppose("declassify", 1)?;
        returns(&mut all_zero, [(result, 1, 1.into())])?;
        run.code.suppose("declassify", 0)?;
        let fields =
            (result + 1..).step_by(32).zip(values).map(|(address, value)| (address, 32, value));
        returns(&mut run, fields.chain([(result, 1, 0.into())]))
    })
}

fn key<I: Isa>(run: &mut Run<I>, scalar: &Poly, backend: &Backend<I>) -> u64 {
    let number = Type::word("a backend", Range::new(0, 255));
    run.code.buffer(33, &[(&wide(), scalar), (&number, &i32::from(backend.number).into())])
}

fn encode<I: Isa>(run: &mut Run<I>, numerator: &Poly, inverse: &Poly) -> Result<Poly> {
    let quotient = run.mul(numerator, inverse)?;
    run.canonical(&quotient)
}

/// The code ends with these values, each at an address and of a size.
fn returns<I: Isa>(
    run: &mut Run<I>,
    fields: impl IntoIterator<Item = (u64, usize, Poly)>,
) -> Result<()> {
    run.code.finish()?;
    fields.into_iter().try_for_each(|(address, size, value)| {
        let returned = run.code.bytes(address, size)?;
        run.code.prove([Claim::equal(returned, value)], "the result is returned")
    })
}

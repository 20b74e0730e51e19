//! Proves the results of the X25519 operations (RFC 7748).

use keyshare_prover::logic::{Claim, Poly};
use keyshare_prover::machine::{Access, Isa};
use keyshare_prover::verify::{Buffer, Form};
use miette::Result;

use super::run::Run;
use super::{AGREE, PUBLIC_KEY, RESPOND};
use crate::contracts::curve::is_multiple;
use crate::contracts::types::{order, wide};
use crate::contracts::{field, scalar};

pub(super) fn public_key<I: Isa>(run: &mut Run<I>) -> Result<()> {
    let (key, k) = any_key(run, Access::Read);
    let result = run.code.buffer((32, 1), Access::Write, &[]);
    run.enter(PUBLIC_KEY, &[&result.pointer, &key.pointer])?;

    let [numerator, denominator] = base_multiple(run, &k)?;
    let inverse = run.invert(&denominator)?.value;
    let u = encode(run, &numerator, &inverse)?;
    run.returns(&result, [(0, 32, u)])
}

pub(super) fn shared_secret<I: Isa>(run: &mut Run<I>) -> Result<()> {
    with_a_peer(run, AGREE, |run, k, u| {
        let [x_2, z_2] = run.ladder(k, u)?;
        let inverse = run.invert(&z_2)?.value;
        Ok([encode(run, &x_2, &inverse)?])
    })
}

/// Proves the result of a server's X25519 exchange, which computes its public key and the shared
/// secret together. Each of the two is first a fraction, and one field inversion serves both, since
/// 1 / a = b / (a b).
pub(super) fn response<I: Isa>(run: &mut Run<I>) -> Result<()> {
    with_a_peer(run, RESPOND, |run, k, u| {
        let ([numerator, denominator], [x_2, z_2]) = (base_multiple(run, k)?, run.ladder(k, u)?);
        let product = run.mul(&denominator, &z_2)?;
        let inverse = run.invert(&product)?.value;
        let first = run.mul(&inverse, &z_2)?;
        let public = encode(run, &numerator, &first)?;
        let second = run.mul(&inverse, &denominator)?;
        Ok([public, encode(run, &x_2, &second)?])
    })
}

/// Proves that the compiled `function` returns the values that `algorithm` specifies, for any
/// private key and any peer's public key. The last value is the shared secret, and `function` must
/// return an error exactly when that is zero.
fn with_a_peer<I: Isa, const N: usize>(
    run: &mut Run<I>,
    function: &str,
    algorithm: fn(&mut Run<I>, &Poly, &Poly) -> Result<[Poly; N]>,
) -> Result<()> {
    let ((key, k), u) = (any_key(run, Access::Write), run.code.any(&wide()));
    let result = run.code.buffer((1 + 32 * N, 1), Access::Write, &[]);
    let peer = run.code.buffer((32, 1), Access::Read, &[(&wide(), &u)]);
    run.enter(function, &[&result.pointer, &key.pointer, &peer.pointer])?;
    let values = algorithm(run, &k, &u)?;

    // The first byte of a `Result` is its tag.
    let mut refusal = run.clone();
    refusal.code.suppose("declassify", 1)?;
    refusal.prove([Claim::at_most(&values[N - 1], 0)], "only a secret of zero is refused")?;
    refusal.returns(&result, [(0, 1, 1.into())])?;

    run.code.suppose("declassify", 0)?;
    run.prove([Claim::at_most(1, &values[N - 1])], "a secret of zero is refused")?;
    let fields = (1..).step_by(32).zip(values).map(|(offset, value)| (offset, 32, value));
    run.returns(&result, fields.chain([(0, 1, 0.into())]))
}

/// Allocates an X25519 key of 32 arbitrary bytes, and returns its buffer and its clamped scalar.
fn any_key<I: Isa>(run: &mut Run<I>, access: Access) -> (Buffer, Poly) {
    let (bytes, (kind, backend)) = (run.code.any(&wide()), run.backend_field());
    let key = run.code.buffer((33, 1), access, &[(&wide(), &bytes), (&kind, &backend)]);
    (key, run.clamped(&bytes))
}

/// Returns the numerator and the denominator of an Edwards point's Montgomery u-coordinate, which
/// is (1 + y) / (1 - y) by RFC 7748, section 4.1.
pub(crate) fn montgomery_fraction(y: &Poly) -> [Poly; 2] {
    [y + 1, -y + 1]
}

/// Symbolically executes the code that computes `k` times the base point, and returns the numerator
/// and the denominator of that point's u-coordinate.
fn base_multiple<I: Isa>(run: &mut Run<I>, k: &Poly) -> Result<[Poly; 2]> {
    let reduced = run.next_output(&scalar::scalar_mul(), Form::Bits)?;
    run.prove([Claim::congruent(&reduced, k, order())], "the scalar is reduced mod L")?;
    let [_, y] = run.base_multiple(&reduced)?;

    let scale = &y.denominator.value;
    let [y_num] = run.call(&field::canonical(), &[&y.numerator])?;
    let [numerator] = run.call(&field::sum(), &[scale, &y_num])?;
    let [denominator] = run.call(&field::difference(), &[scale, &y_num])?;
    let map = is_multiple([&numerator, &denominator], montgomery_fraction(&y.value), scale.clone());
    run.prove(map, "the point is mapped to the Montgomery curve")?;
    Ok([numerator, denominator])
}

fn encode<I: Isa>(run: &mut Run<I>, numerator: &Poly, inverse: &Poly) -> Result<Poly> {
    let quotient = run.mul(numerator, inverse)?;
    run.canonical(&quotient, Form::Bytes)
}

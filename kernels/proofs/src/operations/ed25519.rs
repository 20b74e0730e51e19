//! Proves the results of Ed25519's key expansion and signing (RFC 8032, sections 5.1.5 and 5.1.6).
//!
//! SHA-512 is an uninterpreted function here: the proofs show what it is given, and hold for any
//! digest. Bytes are read as little-endian numbers.

use keyshare_prover::logic::{Claim, Poly, pow2};
use keyshare_prover::machine::{Access, Isa, Words};
use keyshare_prover::verify::Form;
use miette::{Result, WrapErr};

use super::fractions::Fraction;
use super::interface::SIGNING_KEY;
use super::run::Run;
use super::{EXPAND, SIGN};
use crate::contracts::scalar::{scalar_mul, scalar_sum};
use crate::contracts::types::{order, scalar, wide};

/// The size and the alignment of a `SigningKey` without its padding. The padding may hold anything,
/// so signing may not read it.
const FIELDS_OF_KEY: (usize, u64) = (97, SIGNING_KEY.1);

/// Proves that key expansion stores the clamped low half of the seed's digest mod L, the digest's
/// high half, and the encoding of the base point times that scalar.
pub(super) fn expansion<I: Isa>(run: &mut Run<I>) -> Result<()> {
    let (seed, (_, backend)) = (run.code.any(&wide()), run.backend_field());
    let result = run.code.buffer(SIGNING_KEY, Access::Write, &[]);
    let given = run.code.buffer((32, 1), Access::Read, &[(&wide(), &seed)]);
    run.enter(EXPAND, &[&result.pointer, &given.pointer, &backend])?;

    let digest = run.code.hash(&seed, 32, None).wrap_err("in hashing the seed")?;
    let [prefix, low_half] = run.code.algebra().divide(&digest, 256);
    let (clamped, a) = (run.clamped(&low_half), run.next_output(&scalar_mul(), Form::Bits)?);
    run.prove([Claim::congruent(&a, clamped, order())], "the scalar is reduced mod L")?;
    let public_key = encoded_multiple(run, &a).wrap_err("in the public key")?;
    run.returns(&result, [(0, 32, a), (32, 32, prefix), (64, 32, public_key), (96, 1, backend)])
}

/// Proves that signing returns RFC 8032's R and S, for any key whose scalar is below L and any
/// message of any length.
pub(super) fn signature<I: Isa>(run: &mut Run<I>) -> Result<()> {
    let (a, (kind, backend)) =
        (run.code.facts().any(scalar().range().clone()), run.backend_field());
    let [prefix, public_key] = [(); 2].map(|()| run.code.any(&wide()));
    let fields = [(&scalar(), &a), (&wide(), &prefix), (&wide(), &public_key), (&kind, &backend)];
    let key = run.code.buffer(FIELDS_OF_KEY, Access::Read, &fields);
    let result = run.code.buffer((64, 1), Access::Write, &[]);
    let message = [(); 2].map(|()| run.code.algebra().unknown(64));
    run.enter(SIGN, &[&result.pointer, &key.pointer, &message[0], &message[1]])?;

    let r = hash_to_scalar(run, (&prefix, 32), &message, Form::Bits).wrap_err("in the nonce")?;
    let commitment = encoded_multiple(run, &r).wrap_err("in R")?;
    let head = &commitment + public_key * pow2(256);
    let k = hash_to_scalar(run, (&head, 64), &message, Form::Whole).wrap_err("in the challenge")?;

    let [product] = run.call(&scalar_mul(), &[&k, &a]).wrap_err("in S")?;
    run.call::<1>(&scalar_mul(), &[&product]).wrap_err("in S")?;
    let s = run.next_output(&scalar_sum(), Form::Bits).wrap_err("in S")?;
    run.prove([Claim::congruent(&s, response(&r, &k, &a), order())], "S = r + k a")?;
    run.returns(&result, [(0, 32, commitment), (32, 32, s)])
}

/// Returns the value to which a signature's S is congruent mod L, for the nonce `r`, the challenge
/// `k` and the secret scalar `a`.
pub(crate) fn response(r: &Poly, k: &Poly, a: &Poly) -> Poly {
    r + k * a
}

/// Symbolically executes the code that hashes `head` and then the message, and reduces the digest
/// mod L. Returns the reduced scalar.
fn hash_to_scalar<I: Isa>(
    run: &mut Run<I>,
    (head, head_bytes): (&Poly, usize),
    message: &[Poly; 2],
    form: Form,
) -> Result<Poly> {
    let digest = run.code.hash(head, head_bytes, Some(message))?;
    for _half in 0..2 {
        run.next_output(&scalar_mul(), Form::Whole)?;
    }
    let reduced = run.next_output(&scalar_sum(), form)?;
    run.prove([Claim::congruent(&reduced, digest, order())], "the digest is reduced mod L")?;
    Ok(reduced)
}

/// Symbolically executes the code that computes `scalar` times the base point, and returns that
/// point's encoding: y below p, with the low bit of x as bit 255 (RFC 8032, section 5.1.2).
fn encoded_multiple<I: Isa>(run: &mut Run<I>, scalar: &Poly) -> Result<Poly> {
    let [x, y] = run.base_multiple(scalar)?;
    let product = run.product_of_units(&x.denominator, &y.denominator)?;
    let common = run.mul(&x.denominator.value, &y.denominator.value)?;
    let common = run.same_unit(&common, &product)?;
    let inverse = run.invert_unit(&common)?;

    let mut divided = |part: &Fraction, other: &Fraction| -> Result<Poly> {
        let other = &other.denominator.value;
        let widened = run.mul(&part.numerator, other)?;
        let quotient = run.mul(&widened, &inverse)?;
        let parts = [
            (&quotient - &widened * &inverse, 1.into()),
            (widened - &part.numerator * other, inverse.clone()),
            (part.residual(), &inverse * other),
            (&common.value - &product.value, -(&part.value * &inverse)),
            (&inverse * &common.value - 1, part.value.clone()),
        ];
        run.deduce(&quotient - &part.value, &parts, "a coordinate is right").map(|()| quotient)
    };
    let (x, y) = (divided(&x, &y)?, divided(&y, &x)?);
    let (y, x) = (run.canonical(&y, Form::Bytes)?, run.canonical(&x, Form::Bits)?);
    Ok(y + run.code.algebra().wrap(&x, 1) * pow2(255))
}

//! Proofs about whole operations, such as key agreement and signing, as they are compiled into the
//! binary.

pub(crate) mod ed25519;
mod fixed_base;
mod fractions;
mod interface;
pub(crate) mod kem;
pub(crate) mod ladder;
mod run;
mod sampler;
pub(crate) mod secrets;
pub(crate) mod table;
pub(crate) mod x25519;

use keyshare_prover::machine::{Isa, Program, on_every_stack};
use keyshare_prover::search::divstep_hull;
use miette::Result;

use crate::backends::Backend;
use crate::contracts::inversion::{ROUNDS, STEPS_IN_ROUND};
use crate::contracts::types::p;
use run::Run;
use secrets::CurveOperation;

const PUBLIC_KEY: &str = "keyshare_kernels::x25519::EphemeralSecret::public_key";
const AGREE: &str = "keyshare_kernels::x25519::EphemeralSecret::agree";
const RESPOND: &str = "keyshare_kernels::x25519::EphemeralSecret::respond";
const EXPAND: &str = "keyshare_kernels::ed25519::SigningKey::with_backend";
pub(crate) const SIGN: &str = "keyshare_kernels::ed25519::SigningKey::sign";
const DECLASSIFY: &str = "keyshare_kernels::declassify::declassify";

/// Proves that an X25519 or Ed25519 operation computes what its RFC says, given the pre- and
/// postconditions of the assembly routines.
///
/// Each operation's proof spells out the algorithm as a sequence of calls to routines. The compiled
/// code is executed symbolically beside that sequence, and must make the same calls with the same
/// arguments.
pub(crate) fn prove_result<I: Isa>(
    operation: CurveOperation,
    program: &Program<I>,
    backend: &Backend<I>,
) -> Result<()> {
    let proof = match operation {
        CurveOperation::PublicKey => x25519::public_key,
        CurveOperation::Agreement => x25519::shared_secret,
        CurveOperation::Response => x25519::response,
        CurveOperation::SigningKey => ed25519::expansion,
        CurveOperation::Signature => ed25519::signature,
    };
    on_every_stack(|stack| proof(&mut Run::new(program, backend, stack)?)).map(drop)
}

/// Proves that the inversion's 600 divsteps take every 0 <= g <= f = p to g = 0.
pub(crate) fn divsteps_are_enough() -> Result<()> {
    divstep_hull().check(&p(), ROUNDS * STEPS_IN_ROUND)
}

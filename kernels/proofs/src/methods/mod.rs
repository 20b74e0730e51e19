//! The functions that guide the proofs of assembly routines. Each says where to cut a proof into
//! pieces, and which invariant holds at each cut.
//!
//! The prover checks every piece, so a wrong cut or invariant only makes a proof fail. The
//! exception is the module `divsteps`, which is also part of a specification.

pub(crate) mod divsteps;
pub(crate) mod karatsuba;
pub(crate) mod lanes;

use keyshare_prover::logic::Claim;
use keyshare_prover::machine::Isa;
use keyshare_prover::verify::{Held, Invariant, Place, Proof};
use miette::{Result, WrapErr, miette};

use crate::contracts::types::{mod_p, order, p, reduced, scalar, wide};

/// Leaves the proof in one piece, for a routine that is short enough to need no intermediate
/// invariants.
pub(crate) fn no_cuts<I: Isa>(_: &mut Proof<I>) -> Result<()> {
    Ok(())
}

/// Prepares the proof of a Montgomery multiplication mod L. It bounds the product of each limb of
/// the first factor with the second factor, which linear reasoning cannot do.
pub(crate) fn montgomery<I: Isa>(proof: &mut Proof<I>) -> Result<()> {
    let room = -proof.value(proof.buffer(2), &scalar())? + (order() - 1);
    (0..4).try_for_each(|i| {
        let limb = proof.word(Place::Memory(proof.buffer(1) + 8 * i))?;
        proof.multiply_bound(&limb, &room)
    })
}

/// Cuts the proof into one piece per field operation, whose end is recognised by four stores to
/// consecutive limbs. The next piece may assume the tighter bound `reduced` for the result if that
/// is easy to prove, and otherwise the looser bound `wide`.
pub(crate) fn element_by_element<I: Isa>(proof: &mut Proof<I>) -> Result<()> {
    first_elements(proof, usize::MAX)
}

/// Cuts the proof after each of the routine's first `most` field operations, so that each of them
/// is proved as a separate piece.
pub(crate) fn first_elements<I: Isa>(proof: &mut Proof<I>, most: usize) -> Result<()> {
    cutting_elements(proof, most, |_| Ok(()))
}

/// Cuts the proof after each of the first `most` field operations, so that each of them is proved
/// as a separate piece. `before_step` is called before each instruction, and may itself execute
/// code that stores nothing.
fn cutting_elements<I: Isa>(
    proof: &mut Proof<I>,
    most: usize,
    mut before_step: impl FnMut(&mut Proof<I>) -> Result<()>,
) -> Result<()> {
    let (mut stores, mut count) = (Vec::new(), 0);
    while count < most && !proof.has_returned() {
        before_step(proof)?;
        stores.extend(proof.step()?);
        if let [.., start, second, third, fourth] = stores[..]
            && [second, third, fourth] == [8, 16, 24].map(|offset| start + offset)
        {
            stores.clear();
            count += 1;
            cut_element(proof, start).wrap_err_with(|| format!("in field operation {count}"))?;
        }
    }
    Ok(())
}

fn cut_element<I: Isa>(proof: &mut Proof<I>, address: u64) -> Result<()> {
    let value = proof.value(address, &wide())?;
    let meaning =
        proof.guess_value(&value, &p()).ok_or_else(|| miette!("the result has no simple form"))?;
    let is_reduced = proof.is_easy(&Claim::at_most(&value, &reduced().range().high));
    let kind = if is_reduced { reduced() } else { wide() };
    let invariant = |[element]: &[_; 1]| Invariant {
        held: vec![Held::Memory(address, wide(), Clone::clone(element))],
        claims: vec![mod_p(element, &meaning)],
    };
    proof.cut([], |_, []| Ok([value.clone()]), [kind.range().clone()], invariant).map(drop)
}

//! How to get through each routine: where to cut, and with what invariant.
//!
//! The prover checks every step, so a wrong cut or invariant makes a proof fail. Only `divsteps`
//! is also part of a specification.

pub(crate) mod divsteps;
pub(crate) mod karatsuba;
pub(crate) mod lanes;

use keyshare_prover::logic::Claim;
use keyshare_prover::machine::Isa;
use keyshare_prover::verify::{Held, Invariant, Place, Proof};
use miette::{Result, WrapErr, miette};

use crate::contracts::types::{mod_p, order, p, reduced, scalar, wide};

/// No cuts.
pub(crate) fn straight<I: Isa>(_: &mut Proof<I>) -> Result<()> {
    Ok(())
}

/// Bounds each limb of the first factor times the second, which linear reasoning cannot do.
pub(crate) fn montgomery<I: Isa>(proof: &mut Proof<I>) -> Result<()> {
    let room = -proof.value(proof.buffer(2), &scalar())? + (order() - 1);
    (0..4).try_for_each(|i| {
        let limb = proof.word(Place::Memory(proof.buffer(1) + 8 * i))?;
        proof.multiply_bound(&limb, &room)
    })
}

/// Cuts each time that four limbs have been stored in a row, at the tightest bound that holds.
pub(crate) fn element_by_element<I: Isa>(proof: &mut Proof<I>) -> Result<()> {
    first_elements(proof, usize::MAX)
}

/// The same, for no more than `most` elements.
pub(crate) fn first_elements<I: Isa>(proof: &mut Proof<I>, most: usize) -> Result<()> {
    cutting_elements(proof, most, |_| Ok(()))
}

/// The same, with `before_step` free to run on through code that stores nothing.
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

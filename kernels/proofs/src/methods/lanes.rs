//! Guides the proofs of the routines that keep four field elements in vector lanes, by cutting each
//! proof into pieces after every propagation of carries.

use keyshare_prover::logic::{Poly, Range, pow2};
use keyshare_prover::machine::Isa;
use keyshare_prover::verify::{Held, Invariant, Place, Proof};
use miette::{Result, WrapErr, miette};

use crate::contracts::lanes::{Lanes, element};
use crate::contracts::types::{mod_p, p};

/// The number of integers in the invariant that links one piece of a vector routine's proof to the
/// next: four field elements, and up to 40 limbs.
const INTEGERS: usize = 4 + 40;

/// Cuts the proof after each propagation of carries through the limbs, so that the next piece
/// starts from an invariant about the limbs. The limbs are in consecutive 64-bit words of the
/// vector registers, from word number `first`. Each cut comes `additions` instructions after the
/// one that masks the last limb.
pub(crate) fn carry_by_carry<I: Isa>(
    proof: &mut Proof<I>,
    lanes: Lanes,
    first: usize,
    additions: usize,
) -> Result<()> {
    let (mut has_grown, mut count, bits) = (false, 0, lanes.position(1));
    while !proof.has_returned() {
        proof.step()?;
        let mut bounds =
            limbs(proof, lanes, first)?.into_iter().map(|limb| proof.range(&limb).high);
        if !has_grown {
            // The upper bound excludes registers that the routine has not written, which may hold
            // any word.
            has_grown = bounds.all(|bound| pow2(bits + 3) < bound && bound < pow2(63));
        } else if bounds.all(|bound| bound < pow2(bits + 1)) {
            (has_grown, count) = (false, count + 1);
            (0..additions).try_for_each(|_| proof.step().map(drop))?;
            cut(proof, lanes, first).wrap_err_with(|| format!("in carry {count}"))?;
        }
    }
    Ok(())
}

fn limbs<I: Isa>(proof: &mut Proof<I>, lanes: Lanes, first: usize) -> Result<Vec<Poly>> {
    (first..first + lanes.words()).map(|register| proof.word(Place::Register(register))).collect()
}

fn cut<I: Isa>(proof: &mut Proof<I>, lanes: Lanes, first: usize) -> Result<()> {
    let limbs = limbs(proof, lanes, first)?;
    let values = lanes.elements(&limbs);
    let meanings: Option<Vec<_>> =
        values.iter().map(|value| proof.guess_value(value, &p())).collect();
    let meanings = meanings.ok_or_else(|| miette!("the result has no simple form"))?;
    let mut integers = values.into_iter().chain(limbs);
    let witnesses: [Poly; INTEGERS] = std::array::from_fn(|_| integers.next().unwrap_or_default());
    let ranges: [Range; INTEGERS] = std::array::from_fn(|i| {
        if i < 4 { element().range().clone() } else { proof.range(&witnesses[i]) }
    });
    let invariant = |integers: &[Poly; INTEGERS]| {
        let (values, limbs) = (&integers[..4], &integers[4..][..lanes.words()]);
        let claims = values.iter().zip(&meanings).zip(lanes.elements(limbs));
        Invariant {
            held: (first..)
                .zip(limbs)
                .map(|(register, limb)| Held::Register(register, limb.clone(), 64))
                .collect(),
            claims: claims
                .flat_map(|((value, meaning), sum)| [mod_p(value, meaning), mod_p(sum, value)])
                .collect(),
        }
    };
    proof.cut([], |_, []| Ok(witnesses.clone()), ranges, invariant).map(drop)
}

//! Cuts for code that keeps four elements in vector registers.

use keyshare_prover::logic::{Poly, pow2};
use keyshare_prover::machine::Isa;
use keyshare_prover::verify::{Held, Invariant, Place, Proof};
use miette::{Result, WrapErr, miette};

use crate::contracts::lanes::{WORDS, elements};
use crate::contracts::types::{mod_p, p, wide};

/// Cuts each time that the limbs, which start at the register `first`, have been carried.
pub(crate) fn carry_by_carry<I: Isa>(proof: &mut Proof<I>, first: usize) -> Result<()> {
    let (mut has_grown, mut count) = (false, 0);
    while !proof.has_returned() {
        proof.step()?;
        let mut bounds = limbs(proof, first)?.into_iter().map(|limb| proof.range(&limb).high);
        if !has_grown {
            // Only a product has a limb between these: what was there before may be any word.
            has_grown = bounds.all(|bound| pow2(40) < bound && bound < pow2(63));
        } else if bounds.all(|bound| bound < pow2(27)) {
            (has_grown, count) = (false, count + 1);
            // The last limb has been masked, and its carry is still to be added.
            proof.step()?;
            cut(proof, first).wrap_err_with(|| format!("in multiplication {count}"))?;
        }
    }
    Ok(())
}

fn limbs<I: Isa>(proof: &mut Proof<I>, first: usize) -> Result<Vec<Poly>> {
    (first..first + WORDS).map(|register| proof.word(Place::Register(register))).collect()
}

/// The integers are the four elements, then the limbs.
fn cut<I: Isa>(proof: &mut Proof<I>, first: usize) -> Result<()> {
    let limbs = limbs(proof, first)?;
    let values = elements(&limbs);
    let meanings: Option<Vec<_>> =
        values.iter().map(|value| proof.guess_value(value, &p())).collect();
    let meanings = meanings.ok_or_else(|| miette!("the result has no simple form"))?;
    let witnesses: [Poly; 4 + WORDS] =
        std::array::from_fn(|i| values.get(i).unwrap_or_else(|| &limbs[i - 4]).clone());
    let ranges = std::array::from_fn(|i| {
        if i < 4 { wide().range().clone() } else { proof.range(&witnesses[i]) }
    });
    let invariant = |integers: &[Poly; 4 + WORDS]| {
        let (values, limbs) = integers.split_at(4);
        let claims = values.iter().zip(&meanings).zip(elements(limbs));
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

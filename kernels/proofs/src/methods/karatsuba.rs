//! Guides the proof of subtractive Karatsuba multiplication.
//!
//! Linear reasoning cannot show that the final sum has no carry out. So each product is proved
//! right mod 2^512, for each combination of the differences' signs, and is then exact because it is
//! below 2^512.

use dashu_int::IBig;
use keyshare_prover::logic::{Claim, Poly, Range, pow2};
use keyshare_prover::machine::Isa;
use keyshare_prover::verify::{Held, Invariant, Place, Proof};
use miette::{Result, WrapErr};

/// The registers in which a backend's Karatsuba multiplication keeps its values.
pub(crate) struct Registers {
    pub(crate) factors: [[usize; 4]; 2],
    /// The registers for |a0 - a1| and |b1 - b0|, two limbs each, where a0, a1, b0 and b1 are the
    /// factors' halves.
    pub(crate) distances: [usize; 4],
    /// The registers for the signs of the two differences, which are all ones if negative. The code
    /// writes the second register last, and uses it for nothing else.
    pub(crate) signs: [usize; 2],
    pub(crate) product: [usize; 8],
    /// The first register that the code changes once the 512-bit product is complete.
    pub(crate) next: usize,
}

/// Cuts the proof into pieces that are proved separately. There is a cut after each field
/// operation, as in `element_by_element`, and another after each 512-bit Karatsuba product.
pub(crate) fn prove<I: Isa>(proof: &mut Proof<I>, registers: &Registers) -> Result<()> {
    let sign = Place::Register(registers.signs[1]);
    let (at_entry, mut seen) = (proof.word(sign)?, proof.word(sign)?);
    super::cutting_elements(proof, usize::MAX, |proof| {
        let word = proof.word(sign)?;
        if word != seen && word != at_entry {
            cut_product(proof, registers).wrap_err("in a Karatsuba product")?;
            seen = proof.word(sign)?;
        }
        Ok(())
    })
}

fn cut_product<I: Isa>(proof: &mut Proof<I>, registers: &Registers) -> Result<()> {
    let (a, b) = (words(proof, registers.factors[0])?, words(proof, registers.factors[1])?);
    let differences = [number(&a[..2]) - number(&a[2..]), number(&b[2..]) - number(&b[..2])];
    let error = |product: &[Poly; 8]| number(product) - number(&a) * number(&b);
    let exact = |product: &[Poly; 8]| vec![Claim::equal(error(product), 0)];
    let signs = words(proof, registers.signs)?;
    let cases = signs.each_ref().map(|sign| sign - 1);

    let advance = |proof: &mut Proof<I>, negative: [bool; 2]| {
        // The search cannot relate a subtraction to the borrow of the opposite subtraction, so this
        // cut states that relation.
        cut_registers(proof, [], |[]| {
            let ones: IBig = pow2(64) - 1;
            let wrapped = |i: usize| &differences[i] * &ones + &signs[i] * pow2(128);
            [0, 1].map(|i| Claim::at_most(wrapped(i), (pow2(128) - 1) * &ones)).into()
        })
        .wrap_err("in the signs")?;
        cut_registers(proof, registers.distances, |distances| {
            let claim = |i: usize| {
                let sign = if negative[i] { -1 } else { 1 };
                Claim::equal(number(&distances[2 * i..][..2]), &differences[i] * sign)
            };
            vec![claim(0), claim(1)]
        })
        .wrap_err("in the differences")?;
        proof.run_until_change(Place::Register(registers.next))?;
        cut_registers(proof, registers.product, |product| {
            vec![Claim::congruent(error(product), 0, pow2(512))]
        })
    };
    let invariant = |product: &[Poly; 8]| holding(registers.product, product, exact(product));
    proof.cut(cases.each_ref(), advance, any_words(), invariant).map(drop)
}

/// Ends one piece of the proof and starts the next. It proves that the values in `registers`
/// satisfy `claims`, and then replaces those values with new variables of which only the claims are
/// known.
fn cut_registers<I: Isa, const N: usize>(
    proof: &mut Proof<I>,
    registers: [usize; N],
    claims: impl Fn(&[Poly; N]) -> Vec<Claim>,
) -> Result<[Poly; N]> {
    let invariant = |values: &[Poly; N]| holding(registers, values, claims(values));
    proof.cut([], |proof, []| words(proof, registers), any_words(), invariant)
}

fn holding<const N: usize>(
    registers: [usize; N],
    values: &[Poly; N],
    claims: Vec<Claim>,
) -> Invariant {
    let held =
        registers.into_iter().zip(values).map(|(r, word)| Held::Register(r, word.clone(), 64));
    Invariant { held: held.collect(), claims }
}

fn words<I: Isa, const N: usize>(proof: &mut Proof<I>, registers: [usize; N]) -> Result<[Poly; N]> {
    let mut words = std::array::from_fn(|_| Poly::default());
    for (word, register) in words.iter_mut().zip(registers) {
        *word = proof.word(Place::Register(register))?;
    }
    Ok(words)
}

fn any_words<const N: usize>() -> [Range; N] {
    std::array::from_fn(|_| Range::below(pow2(64)))
}

fn number(limbs: &[Poly]) -> Poly {
    limbs.iter().rfold(Poly::default(), |high, limb| high * pow2(64) + limb)
}

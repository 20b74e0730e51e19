//! Runs routines on concrete values, and evaluates the prover's polynomials at concrete values.

use dashu_int::ops::RemEuclid;
use dashu_int::{IBig, UBig};
use miette::{Result, ensure};
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::{Random, edge_word};
use crate::logic::{Claim, Origin, Poly, Range, Theory, Var, divides, pow2};
use crate::machine::{Access, Algebra, Function, Isa, Program, Words};
use crate::verify::secrecy::{self, Argument, Byte, Operation};
use crate::verify::{Contract, Role, Type, size};

/// Returns a random value for each input of the routine that `contract` specifies. Ghost variables,
/// which exist only in the specification, are left out. The values' 64-bit limbs are often near a
/// power of two, where carries occur.
pub fn edge_inputs(contract: &Contract, random: &mut Random) -> Vec<IBig> {
    let value = |kind: &Type| {
        let value = (0..kind.limbs).fold(IBig::ZERO, |high, _| (high << 64) + edge_word(random));
        &kind.range.low + (value - &kind.range.low).rem_euclid(kind.range.width() + 1)
    };
    contract.inputs().skip(contract.ghosts.len()).map(value).collect()
}

/// Emulates a routine on concrete inputs, and returns its outputs. Fails if an output is outside
/// the range of its type.
pub fn evaluate<I: Isa>(
    program: &Program<I>,
    function: &Function,
    contract: &Contract,
    inputs: &[IBig],
) -> Result<Vec<IBig>> {
    let (algebra, mut inputs, mut arguments) = (&mut Algebra::default(), inputs.iter(), Vec::new());
    for (role, fields) in &contract.arguments {
        let mut words = vec![0; if role.is_input() { 0 } else { size(fields) / 8 }];
        for (field, value) in fields.iter().filter(|_| role.is_input()).zip(&mut inputs) {
            words.extend(
                field.encode(algebra, &value.into()).iter().filter_map(|word| algebra.known(word)),
            );
        }
        let bytes = Byte::known(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
        arguments.push(match role {
            Role::Value => Argument::Word(words[0]),
            Role::Reads => Argument::Buffer(bytes, 8, Access::Read),
            _ => Argument::Buffer(bytes, 8, Access::Write),
        });
    }
    let path = secrecy::evaluate(program, &Operation::new(function, arguments))?;

    let mut outputs = Vec::new();
    let pointers = contract.arguments.iter().filter(|(role, _)| *role != Role::Value);
    for ((_, fields), buffer) in
        pointers.zip(path.buffers).filter(|((role, _), _)| role.is_output())
    {
        let bytes = Byte::all_known(&buffer)?;
        let mut words =
            bytes.chunks(8).map(|word| Poly::from(IBig::from(UBig::from_le_bytes(word))));
        for field in fields {
            let (value, _) =
                field.decode(algebra, &words.by_ref().take(field.limbs).collect::<Vec<_>>());
            let value = value.coefficient(&[]);
            ensure!(
                field.range.low <= value && value <= field.range.high,
                "a result is not {}",
                field.name
            );
            outputs.push(value);
        }
    }
    Ok(outputs)
}

/// A concrete value for each variable of a theory, at which polynomials can be evaluated.
#[derive(Default)]
pub(crate) struct Assignment(FxHashMap<Var, IBig>);

impl Assignment {
    /// Returns a polynomial that evaluates to `value` under this assignment. To exercise the
    /// model's special cases, it is chosen at random: a bit times a constant, a variable with a
    /// restricted or a full range, or a signed variable mod 2^64.
    pub(crate) fn symbolic_word(
        &mut self,
        algebra: &mut Algebra,
        value: u64,
        random: &mut Random,
    ) -> Poly {
        let (shape, reach) = (random.random_range(0..4), edge_word(random));
        let mut variable = |algebra: &mut Algebra, value: IBig, range| {
            let var = algebra.theory.declare(range, Origin::Free);
            self.0.insert(var, value);
            Poly::from(var)
        };
        match shape {
            _ if value <= 1 => variable(algebra, value.into(), Range::new(0, 1)),
            0 => variable(algebra, 1.into(), Range::new(0, 1)) * IBig::from(value),
            1 => variable(algebra, value.into(), Range::new(value.saturating_sub(reach), value)),
            2 => variable(algebra, value.into(), Range::below(pow2(64))),
            _ => {
                let signed = variable(
                    algebra,
                    (value as i64).into(),
                    Range::around_zero((value as i64).unsigned_abs().into()),
                );
                algebra.wrap(&signed, 64)
            }
        }
    }

    /// Computes the value of every variable that has none yet, and checks that all ranges and
    /// assumptions of the theory hold.
    pub(crate) fn complete(&mut self, theory: &Theory) -> Result<()> {
        for var in theory.all_variables() {
            let range = theory.range_of(var);
            let value = match theory.origin(var) {
                Origin::Free => self.0.get(&var).unwrap_or(&range.low).clone(),
                Origin::Equal(value) => self.value(value),
                Origin::Quotient(dividend, bits) => self.value(dividend) >> *bits,
                Origin::Remainder(dividend, bits) => self.value(dividend) & (pow2(*bits) - 1),
                Origin::Opaque(function, a, b) => {
                    let [a, b] =
                        [a, b].map(|word| u64::try_from(self.value(word)).unwrap_or_default());
                    function(a, b).into()
                }
            };
            ensure!(
                range.low <= value && value <= range.high,
                "{value} is outside the range of {:?}",
                theory.origin(var)
            );
            self.0.insert(var, value);
        }
        for claim in theory.assumptions() {
            let holds = match claim {
                Claim::NonNegative(poly) => self.value(poly) >= IBig::ZERO,
                Claim::Multiple(poly, modulus) => divides(modulus, &self.value(poly)),
            };
            ensure!(holds, "the algebra assumes {claim:?}, which is false");
        }
        Ok(())
    }

    pub(crate) fn value(&self, poly: &Poly) -> IBig {
        poly.terms()
            .map(|(monomial, c)| monomial.iter().fold(c.clone(), |term, var| term * &self.0[var]))
            .sum()
    }
}

//! The proof that one assembly routine meets its specification: given the precondition, it
//! establishes the postcondition.

use dashu_int::IBig;
use miette::{Result, ensure};

use super::contract::{laid_out, size};
use super::standalone::OwnInstructions;
use super::{Contract, Role, Type, judge, prove_all};
use crate::logic::{Claim, Poly, Range, pow2};
use crate::machine::{Access, Algebra, Function, Isa, Machine, Program, Taint, Words};
use crate::search;

/// Proves that the machine code of `function` meets the pre- and postconditions in `contract`.
/// `method` holds the hand-written steps of the proof, which may execute part of the routine and
/// state invariants along the way.
pub fn prove<I: Isa>(
    program: &Program<I>,
    function: &Function,
    contract: &Contract,
    method: impl Fn(&mut Proof<I>) -> Result<()>,
) -> Result<()> {
    let prove_case = |value| {
        let mut proof = Proof::start(program, function, contract, value)?;
        method(&mut proof)?;
        proof.finish(contract)
    };
    match contract.enumerated {
        Some(_) => {
            contract.for_each_case(|value| prove_case(Some(value)))?;
            prove_one_path(program, function, contract)
        }
        None => prove_case(None),
    }
}

/// Checks by taint tracking that no branch or address depends on any input. A proof by cases needs
/// this, because each case fixes one input and so would let a branch depend on it.
fn prove_one_path<I: Isa>(
    program: &Program<I>,
    function: &Function,
    contract: &Contract,
) -> Result<()> {
    let mut machine = Machine::for_routine(program, function, Taint::default());
    let arguments = contract.arguments.iter().map(|(role, fields)| match role {
        Role::Value => machine.words.unknown(64),
        _ => machine.buffer(size(fields), 1, role.access()).1,
    });
    let arguments = arguments.collect();
    let instructions = machine.enter_routine(function, arguments)?;
    machine.finish_routine(&instructions)
}

/// The symbolic execution of an assembly routine. Hand-written proof code steps through it, and
/// states invariants along the way.
#[derive(Clone)]
pub struct Proof<'a, I: Isa> {
    machine: Machine<'a, I, Algebra>,
    inputs: Vec<Poly>,
    /// The address of each argument's buffer in the modelled memory. The entry for an argument that
    /// is passed by value is unused.
    buffers: Vec<u64>,
    instructions: OwnInstructions,
    /// The claims of each invariant that `cut` has proved and then assumed, oldest first.
    cuts: Vec<Vec<Claim>>,
}

/// The location of a 64-bit word in the machine.
#[derive(Clone, Copy)]
pub enum Place {
    /// The word is in the register with this index.
    Register(usize),
    /// The word is at this address in the modelled memory.
    Memory(u64),
}

/// A part of an invariant that says which value a register or a memory location holds.
pub enum Held {
    /// The register with this index is congruent to the polynomial mod 2^n, where n is the last
    /// field.
    Register(usize, Poly, usize),
    /// The memory at this address holds the polynomial's value, in the limbs of this type.
    Memory(u64, Type, Poly),
}

/// A loop invariant or similar assertion, which is proved at one point of a routine (a cut point)
/// and assumed from there on. It is stated in terms of integers that the proof's author chooses.
pub struct Invariant {
    /// The registers and memory that the invariant ties to its integers. All other locations keep
    /// their current symbolic values.
    pub held: Vec<Held>,
    /// The claims that the invariant makes about its integers.
    pub claims: Vec<Claim>,
}

impl<'a, I: Isa> Proof<'a, I> {
    fn start(
        program: &'a Program<I>,
        function: &Function,
        contract: &Contract,
        case: Option<IBig>,
    ) -> Result<Self> {
        let mut machine = Machine::for_routine(program, function, Algebra::default());
        machine.may_index = contract.is_variable_time;
        let input = |(position, kind): (usize, &Type)| match &case {
            Some(value) if contract.enumerated == Some(position) => value.into(),
            _ => machine.words.theory.any(kind.range.clone()),
        };
        let inputs: Vec<Poly> = contract.inputs().enumerate().map(input).collect();
        (contract.requires)(&inputs, &[])
            .into_iter()
            .for_each(|claim| machine.words.theory.assume(claim));

        let (mut values, mut arguments, mut buffers) =
            (inputs[contract.ghosts.len()..].iter(), Vec::new(), Vec::new());
        for (role, fields) in &contract.arguments {
            let (start, pointer) = machine.buffer(size(fields), 1, role.access());
            if *role == Role::Value {
                arguments.extend(values.next().map(|value| machine.words.wrap(value, 64)));
            } else {
                arguments.push(pointer);
                for ((address, field), value) in
                    laid_out(start, fields).filter(|_| role.is_input()).zip(&mut values)
                {
                    field.put(&mut machine, address, value);
                }
            }
            buffers.push(start);
        }
        let instructions = machine.enter_routine(function, arguments)?;
        Ok(Self { machine, inputs, buffers, instructions, cuts: Vec::new() })
    }

    fn finish(mut self, contract: &Contract) -> Result<()> {
        self.machine.finish_routine(&self.instructions)?;

        let mut outputs = Vec::new();
        for ((role, fields), &start) in contract.arguments.iter().zip(&self.buffers) {
            for (address, field) in laid_out(start, fields).filter(|_| role.is_output()) {
                let words = field.load(&mut self.machine, address)?;
                outputs.push(field.checked(&mut self.machine.words, &words, "the result")?);
            }
        }
        let theory = &mut self.machine.words.theory;
        (contract.given)(&self.inputs, &[]).into_iter().for_each(|claim| theory.assume(claim));
        prove_all(theory, (contract.ensures)(&self.inputs, &outputs), "the result is right")
    }

    /// Returns the symbolic values of the routine's inputs. The ghost variables, which only its
    /// specification mentions, come first.
    pub fn inputs(&self) -> &[Poly] {
        &self.inputs
    }

    /// Returns the address, in the modelled memory, of the buffer that the argument at this index
    /// points to.
    pub fn buffer(&self, argument: usize) -> u64 {
        self.buffers[argument]
    }

    /// Returns the state that represents machine words as polynomials. A proof can use it to
    /// introduce variables for quotients and remainders.
    pub fn algebra(&mut self) -> &mut Algebra {
        &mut self.machine.words
    }

    /// Returns whether the routine has executed its final return.
    pub fn has_returned(&self) -> bool {
        self.machine.has_returned()
    }

    /// Executes one instruction, and returns the addresses that the instruction wrote to.
    pub fn step(&mut self) -> Result<Vec<u64>> {
        ensure!(!self.has_returned(), "it returns before the proof expects");
        self.machine.step_in_routine(&self.instructions)?;
        Ok((self.machine.memory.accesses)
            .iter()
            .filter(|(_, access)| *access == Access::Write)
            .map(|(at, _)| *at)
            .collect())
    }

    /// Executes instructions until the symbolic value at `place` changes.
    pub fn run_until_change(&mut self, place: Place) -> Result<()> {
        let before = self.word(place)?;
        while self.word(place)? == before {
            self.step()?;
        }
        Ok(())
    }

    /// Returns the current symbolic value of a register or a word of memory.
    pub fn word(&mut self, place: Place) -> Result<Poly> {
        match place {
            Place::Register(register) => Ok(self.machine.registers[register].clone()),
            Place::Memory(address) => self.machine.load(address, 8),
        }
    }

    /// Returns the integer that the limbs at `address` represent, when they are read as `kind`.
    pub fn value(&mut self, address: u64, kind: &Type) -> Result<Poly> {
        let words = kind.load(&mut self.machine, address)?;
        Ok(kind.decode(&mut self.machine.words, &words).0)
    }

    /// Returns bounds on `value`, by interval arithmetic on its variables' ranges.
    pub fn range(&self, value: &Poly) -> Range {
        self.machine.words.theory.range(value)
    }

    /// Guesses a simpler polynomial that is congruent to `value` mod `modulus`. The guess is not
    /// proved.
    pub fn guess_value(&self, value: &Poly, modulus: &IBig) -> Option<Poly> {
        search::likely_value(&self.machine.words.theory, value, modulus)
    }

    /// Returns whether a short search finds a proof of `claim`. This only helps hand-written proof
    /// code to choose what to do next, and does not add `claim` to the known facts.
    pub fn is_easy(&self, claim: &Claim) -> bool {
        search::certify_quickly(&self.machine.words.theory, claim).is_some()
    }

    /// Proves `factor * poly >= 0` from the fact that neither is negative, and adds that to the
    /// facts.
    pub fn multiply_bound(&mut self, factor: &Poly, poly: &Poly) -> Result<()> {
        let (theory, claim) = (&mut self.machine.words.theory, Claim::NonNegative(factor * poly));
        judge(
            theory,
            &claim,
            search::certify_product(theory, factor, poly),
            "a product is bounded",
        )?;
        theory.assume(claim);
        Ok(())
    }

    /// Proves that `value` is a multiple of 2^bits, and returns the quotient.
    pub fn divide_exactly(&mut self, value: &Poly, bits: usize) -> Result<Poly> {
        let theory = &mut self.machine.words.theory;
        prove_all(theory, [Claim::congruent(value, 0, pow2(bits))], "a division is exact")?;
        let quotient = theory.any(theory.range(value).shifted_right(bits));
        theory.assume(Claim::equal(value, &quotient * pow2(bits)));
        Ok(quotient)
    }

    /// Sets a cut point, which is one step of an induction. This method proves that the integers
    /// which `advance` returns satisfy `invariant`. It then replaces them by *arbitrary* integers
    /// that satisfy the invariant, and returns those.
    ///
    /// `advance` may execute code. It is called once for each combination of signs of the `cases`,
    /// with `true` for zero or more and `false` for negative. `invariant` must only do arithmetic
    /// on its integers and never inspect their form, so that the invariant that is proved is the
    /// same as the invariant that is assumed.
    pub fn cut<const C: usize, const N: usize>(
        &mut self,
        cases: [&Poly; C],
        advance: impl Fn(&mut Self, [bool; C]) -> Result<[Poly; N]>,
        ranges: [Range; N],
        invariant: impl Fn(&[Poly; N]) -> Invariant,
    ) -> Result<[Poly; N]> {
        let mut end = None;
        for number in 0..1 << C {
            let (mut case, signs) = (self.clone(), std::array::from_fn(|i| number >> i & 1 == 1));
            for (pivot, holds) in cases.into_iter().zip(signs) {
                case.machine.words.theory.assume(Claim::NonNegative(if holds {
                    pivot.clone()
                } else {
                    -pivot - 1
                }));
            }
            let values = advance(&mut case, signs)?;
            ensure!(
                *end.get_or_insert(case.machine.steps) == case.machine.steps,
                "the cases end at different instructions"
            );
            case.establish(&values, &ranges, invariant(&values))?;
        }
        while Some(self.machine.steps) < end {
            self.step()?;
        }

        self.machine.words.forget_divisions();
        let values = ranges.map(|range| self.machine.words.theory.any(range));
        let Invariant { held, claims } = invariant(&values);
        claims.iter().for_each(|claim| self.machine.words.theory.assume(claim.clone()));
        self.cuts.push(claims);
        for held in held {
            let algebra = &mut self.machine.words;
            match held {
                Held::Register(register, value, bits) => {
                    let above = algebra.theory.any(Range::below(pow2(64 - bits)));
                    let word = algebra.theory.simplify(&(above * pow2(bits) + value));
                    self.machine.registers[register] = algebra.wrap(&word, 64);
                }
                Held::Memory(address, kind, value) => kind.put(&mut self.machine, address, &value),
            }
        }
        Ok(values)
    }

    fn establish(&mut self, values: &[Poly], ranges: &[Range], invariant: Invariant) -> Result<()> {
        let mut claims = Vec::new();
        for held in invariant.held {
            match held {
                Held::Register(register, value, bits) => {
                    claims.push(Claim::congruent(
                        &self.machine.registers[register],
                        value,
                        pow2(bits),
                    ));
                }
                Held::Memory(address, kind, value) => {
                    let words = kind.load(&mut self.machine, address)?;
                    let (stored, limbs) = kind.decode(&mut self.machine.words, &words);
                    claims.extend(limbs.into_iter().chain([Claim::equal(stored, value)]));
                }
            }
        }
        let theory = &self.machine.words.theory;
        prove_all(theory, claims.into_iter().chain(invariant.claims), "the values are right")?;
        prove_all(
            theory,
            ranges.iter().zip(values).flat_map(|(range, value)| range.holds(value)),
            "the values are in range",
        )
    }

    /// Forgets the claims of every invariant that `cut` has assumed so far, except the latest. The
    /// older ones only slow the search for proofs.
    pub fn forget_earlier_cuts(&mut self) {
        let earlier = self.cuts.len().saturating_sub(1);
        self.cuts.drain(..earlier).for_each(|claims| self.machine.words.theory.forget(&claims));
    }
}

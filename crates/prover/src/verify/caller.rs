//! The proof that compiled code calls routines as it should. Each call is replaced by its contract.

use miette::{Result, WrapErr, bail, ensure};

use super::contract::{laid_out, size};
use super::secrecy::STACK_BYTES;
use super::{Contract, FRAME_BYTES, Role, Type, prove_all};
use crate::logic::{Claim, Poly};
use crate::machine::{Access, Algebra, EXIT, Function, Isa, Machine, Program, Words};

/// A compiled function part of the way through a run on all inputs at once.
#[derive(Clone)]
pub struct Caller<'a, I: Isa> {
    machine: Machine<'a, I, Algebra>,
    /// The functions at which a run stops.
    callees: Vec<&'a Function>,
}

/// The values of one call, in the order of its contract.
pub struct Call {
    /// What the routine was given, ghosts aside.
    pub inputs: Vec<Poly>,
    /// What it gave back.
    pub outputs: Vec<Poly>,
}

impl<'a, I: Isa> Caller<'a, I> {
    /// Prepares a run that stops at each of `callees`.
    pub fn new(program: &'a Program<I>, callees: Vec<&'a Function>) -> Self {
        Self { machine: Machine::new(program, Algebra::default()), callees }
    }

    /// Any value of a type, bit by bit.
    pub fn any(&mut self, kind: &Type) -> Poly {
        kind.any_bits(&mut self.machine.words)
    }

    /// For naming quotients and remainders.
    pub fn algebra(&mut self) -> &mut Algebra {
        &mut self.machine.words
    }

    /// A buffer of `size` bytes that starts with these values, and its address.
    pub fn buffer(&mut self, size: usize, fields: &[(&Type, &Poly)]) -> u64 {
        let start = self.machine.memory.allocate(size, Access::Write).start;
        // Any bytes, each on its own, so that stores to them in any order stay apart.
        for address in (start..start + size as u64).step_by(8) {
            let word =
                (0..8).fold(Poly::default(), |high, _| high * 256 + self.algebra().unknown(8));
            self.machine.memory.cells.insert(address, word);
        }
        fields.iter().fold(start, |address, (kind, value)| {
            kind.put(&mut self.machine, address, value);
            address + 8 * kind.limbs as u64
        });
        start
    }

    /// Starts the run. The first argument is the address of the result.
    pub fn enter(&mut self, function: &Function, arguments: &[u64]) -> Result<()> {
        let top = self.machine.memory.allocate(STACK_BYTES, Access::Write).end;
        let (top, words) = (self.machine.words.constant(top), &mut self.machine.words);
        let mut arguments = arguments.iter().map(|&argument| words.constant(argument)).collect();
        let exit = words.constant(EXIT);
        self.machine.pass_result_address(&mut arguments);
        self.machine.enter(function.start, [top, exit], arguments)
    }

    /// Runs to the next call, which must be to the routine of `contract` and meet its
    /// requirements. With `bitwise`, the outputs are given bit by bit.
    pub fn call(&mut self, contract: &Contract, ghosts: &[Poly], bitwise: bool) -> Result<Call> {
        self.run_to(Some(contract.name))?;
        self.apply(contract, ghosts, bitwise)
            .wrap_err_with(|| format!("at a call to {}", contract.name))
    }

    /// Runs to the next call, which must be to `name`, and goes into it in the case that the low
    /// bit of its argument is `bit`.
    pub fn suppose(&mut self, name: &str, bit: u64) -> Result<()> {
        self.run_to(Some(name))?;
        let (words, argument) =
            (&mut self.machine.words, &mut self.machine.registers[I::ARGUMENTS[0]]);
        let (bit, rest) = (words.constant(bit), words.unknown(63));
        *argument = words.join(&rest, &bit, 1);
        self.machine.step()
    }

    /// Runs to the end, with no more calls.
    pub fn finish(&mut self) -> Result<()> {
        self.run_to(None)
    }

    /// The `size` bytes at `address`, as a little-endian number.
    pub fn bytes(&mut self, address: u64, size: usize) -> Result<Poly> {
        (0..size as u64).rev().try_fold(Poly::default(), |high, i| {
            Ok(high * 256 + self.machine.load(address + i, 1)?)
        })
    }

    /// Proves claims.
    pub fn prove(&self, claims: impl IntoIterator<Item = Claim>, what: &str) -> Result<()> {
        prove_all(&self.machine.words.theory, claims, what)
    }

    fn run_to(&mut self, expected: Option<&str>) -> Result<()> {
        let found = loop {
            let callee = self.callees.iter().find(|callee| callee.start == self.machine.pc);
            if callee.is_some() || self.machine.has_returned() {
                break callee.and_then(|callee| callee.name.rsplit("::").next());
            }
            self.machine.step()?;
        };
        if found != expected {
            let [found, expected] = [found, expected].map(|name| name.unwrap_or("the end"));
            bail!("it reaches {found} where the proof expects {expected}");
        }
        Ok(())
    }

    fn apply(&mut self, contract: &Contract, ghosts: &[Poly], bitwise: bool) -> Result<Call> {
        let machine = &mut self.machine;
        let words: Vec<_> =
            I::ARGUMENTS.iter().map(|&register| machine.registers[register].clone()).collect();
        machine.skip_function()?;
        let top = machine.stack_pointer()?;
        ensure!(top % 16 == 0, "the stack is misaligned");
        let frame = top - FRAME_BYTES as u64..top;
        machine.memory.check(frame.start, FRAME_BYTES, Access::Write)?;

        let (mut inputs, mut buffers, mut written) =
            (Vec::new(), vec![(frame.clone(), true)], Vec::new());
        for ((role, fields), word) in contract.arguments.iter().zip(words) {
            if *role == Role::Value {
                inputs.push(fields[0].checked(&mut machine.words, &[word], "an argument")?);
                continue;
            }
            let start = machine.address(&word)?;
            let (end, may_write) = (start + size(fields) as u64, role.may_write());
            machine.memory.check(
                start,
                size(fields),
                if may_write { Access::Write } else { Access::Read },
            )?;
            let clashes = buffers.iter().any(|(other, writes)| {
                (*writes || may_write) && other.start < end && start < other.end
            });
            ensure!(start % 8 == 0 && !clashes, "a buffer is misaligned, or overlaps another");
            buffers.push((start..end, may_write));
            for (address, field) in laid_out(start, fields) {
                if role.is_input() {
                    let words = field.load(machine, address)?;
                    inputs.push(field.checked(&mut machine.words, &words, "an argument")?);
                }
                written.extend(role.is_output().then_some((address, field)));
            }
        }

        // A ghost may be left out if nothing is required of it. Then nothing is learnt but the types.
        let is_complete = ghosts.len() == contract.ghosts.len();
        let theory = &mut machine.words.theory;
        let arbitrary =
            contract.ghosts[ghosts.len()..].iter().map(|kind| theory.any(kind.range.clone()));
        let all: Vec<_> = ghosts.iter().cloned().chain(arbitrary).chain(inputs.clone()).collect();
        let in_range =
            contract.ghosts.iter().zip(&all).flat_map(|(kind, ghost)| kind.range.holds(ghost));
        prove_all(
            theory,
            in_range.chain((contract.requires)(&all, &[])),
            "its requirements are met",
        )?;

        for (buffer, _) in buffers.into_iter().filter(|(_, may_write)| *may_write) {
            buffer.step_by(8).for_each(|address| drop(machine.memory.cells.remove(&address)));
        }
        let output = |(address, field): (u64, &Type)| {
            let value = if bitwise {
                field.any_bits(&mut machine.words)
            } else {
                machine.words.theory.any(field.range.clone())
            };
            field.put(machine, address, &value);
            value
        };
        let outputs: Vec<_> = written.into_iter().map(output).collect();
        if is_complete && contract.enumerated.is_none() {
            let theory = &mut machine.words.theory;
            prove_all(theory, (contract.given)(&all, &[]), "its conditions are met")?;
            (contract.ensures)(&all, &outputs).into_iter().for_each(|claim| theory.assume(claim));
        }
        Ok(Call { inputs, outputs })
    }
}

//! Executes a function with taint tracking, and checks whether it leaves secrets behind.

use std::ops::Range;

use miette::{Result, ensure};

use super::operation::{Argument, Byte, Operation, STACK_BYTES, Trace};
use crate::machine::{Access, Isa, Machine, Program, StackAlignment, Taint, Tainted, Words};

/// The state of a function's execution with taint tracking.
#[derive(Clone)]
pub(super) struct Run<'a, I: Isa> {
    pub(super) machine: Machine<'a, I, Taint>,
    pub(super) trace: Trace,
    /// The opaque words that stand for the pointer and the length of an `Argument::AnyMessage`.
    pub(super) message: Option<[Tainted; 2]>,
    /// The word that `enter` returned, which the code must pass to `leave`. These two functions run
    /// before and after code that handles secrets, in order to clear the registers.
    pub(super) ticket: Option<Tainted>,
    /// The symbolic value, marked as public, that stands for each word of ML-KEM's matrix seed.
    /// This is empty until the code declassifies the seed.
    pub(super) seed: Vec<Tainted>,
    /// How many bytes below the stack pointer the code may use.
    pub(super) red_zone: u64,
    /// The addresses of the globals that cache the detected CPU features, limited to those that the
    /// code has accessed.
    pub(super) caches_used: Vec<u64>,
}

impl<'a, I: Isa> Run<'a, I> {
    pub(super) fn new(machine: Machine<'a, I, Taint>) -> Self {
        Self {
            machine,
            trace: Trace::default(),
            message: None,
            ticket: None,
            seed: Vec::new(),
            red_zone: I::RED_ZONE,
            caches_used: Vec::new(),
        }
    }

    /// Sets up the function call that `operation` describes. Returns the execution, ready to start,
    /// and the address range of each buffer argument.
    pub(super) fn of(
        program: &'a Program<I>,
        operation: &Operation,
        alignment: StackAlignment,
    ) -> Result<(Self, Vec<Range<u64>>)> {
        let mut run = Self::new(Machine::with_tokens(program));
        let (machine, mut arguments, mut buffers) = (&mut run.machine, Vec::new(), Vec::new());
        for argument in &operation.arguments {
            match argument {
                Argument::Word(value) => arguments.push(machine.words.constant(*value)),
                Argument::Buffer(bytes, alignment, access) => {
                    let (start, pointer) = machine.buffer_of(bytes, *alignment, *access);
                    arguments.push(pointer);
                    buffers.push(start..start + bytes.len() as u64);
                }
                Argument::AnyMessage => {
                    arguments
                        .extend(*run.message.insert([(); 2].map(|()| machine.words.token(false))));
                }
            }
        }
        if operation.returns_in_memory {
            machine.pass_result_address(&mut arguments);
        }
        machine.enter(operation.function, (STACK_BYTES, alignment), arguments)?;
        Ok((run, buffers))
    }

    pub(super) fn finished(mut self) -> Result<Self> {
        while !self.machine.has_returned() {
            self.step()?;
        }
        self.machine.check_convention().map(|()| self)
    }

    pub(super) fn step(&mut self) -> Result<()> {
        const LONGEST_INSTRUCTION: u64 = 15;
        let (address, machine) = (self.machine.pc, &mut self.machine);
        let secret = || machine.registers.iter().position(|word| word.secret & 1 == 1);
        self.trace.instructions.entry(address).or_insert_with(secret);
        machine.step_within_stack(self.red_zone)?;
        let depth = machine.stack.end - machine.stack_pointer()?;
        self.trace.stack_bytes = self.trace.stack_bytes.max(depth);
        if machine.memory.may_use_caches {
            let used = machine.memory.accesses.iter().map(|(address, _)| *address);
            self.caches_used.extend(used.filter(|at| machine.program.binary.caches.contains(at)));
        }
        if machine.pc.wrapping_sub(address) > LONGEST_INSTRUCTION {
            self.trace.jumps.entry([address, machine.pc]).or_insert(machine.steps);
        }
        Ok(())
    }

    pub(super) fn check_no_secret_in(
        &mut self,
        mut registers: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let Machine { words, flags, registers: values, .. } = &mut self.machine;
        if let Some(register) = registers.find(|&register| values[register].secret != 0) {
            miette::bail!("a secret stays in the register {}", I::register_name(register));
        }
        ensure!(flags.are_public(words), "a secret stays in the flags");
        Ok(())
    }

    pub(super) fn check_no_secret_on_stack(&mut self) -> Result<()> {
        let stack = self.bytes(&self.machine.stack.clone())?;
        let left = stack.into_iter().filter(|&byte| byte == Byte::Secret).count();
        ensure!(left == 0, "{left} bytes that depend on a secret stay on the stack");
        Ok(())
    }

    pub(super) fn bytes(&mut self, range: &Range<u64>) -> Result<Vec<Byte>> {
        let byte = |address: u64| {
            let (word, cell) =
                (self.machine.load(address, 1)?, self.machine.memory.cells.get(&(address & !7)));
            Ok(match (word, self.seed.iter().position(|token| Some(token) == cell)) {
                (_, Some(number)) => Byte::OfSeed(8 * number + address as usize % 8),
                (Tainted { secret: 1.., .. }, _) => Byte::Secret,
                (Tainted { unknown: 1.., .. }, _) => Byte::Public,
                (Tainted { value, .. }, _) => Byte::Known(value as u8),
            })
        };
        range.clone().map(byte).collect()
    }
}

impl<'a, I: Isa> Machine<'a, I, Taint> {
    /// Returns a machine in which each callee-saved register holds its own symbolic value, marked
    /// as public. A run can then show that those registers are restored.
    pub(super) fn with_tokens(program: &'a Program<I>) -> Self {
        let mut machine = Self::new(program, Taint::default());
        for &register in I::CALLEE_SAVED {
            machine.registers[register] = machine.words.token(false);
        }
        machine
    }

    /// Allocates a buffer that holds `bytes`. Returns its address in the modelled memory, and the
    /// symbolic pointer through which code reaches it.
    pub(super) fn buffer_of(
        &mut self,
        bytes: &[Byte],
        alignment: u64,
        access: Access,
    ) -> (u64, Tainted) {
        let (start, pointer) = self.buffer(bytes.len(), alignment, access);
        for (cell, bytes) in (start..).step_by(8).zip(bytes.chunks(8)) {
            let word = bytes.iter().rfold(Tainted::default(), |high, byte| {
                let low = match *byte {
                    Byte::Known(value) => self.words.constant(value.into()),
                    Byte::Public | Byte::OfSeed(_) => {
                        Tainted { unknown: 0xff, ..Tainted::default() }
                    }
                    Byte::Secret => self.words.unknown(8),
                };
                self.words.join(&high, &low, 8)
            });
            self.memory.cells.insert(cell, word);
        }
        (start, pointer)
    }
}

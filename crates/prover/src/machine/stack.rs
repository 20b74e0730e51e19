//! The modelled stack, which may be at any address that the calling convention allows.

use miette::{Diagnostic, Report, Result, ensure};

use super::{Access, Isa, Machine, Words};

/// The largest alignment, in bytes, that compiled code may give its stack frame.
const WIDEST_ALIGNMENT: u64 = 64;

/// What a run knows about the initial stack pointer: its remainder mod a power of two.
#[derive(Clone, Copy)]
pub struct StackAlignment {
    modulus: u64,
    remainder: u64,
}

impl StackAlignment {
    /// The 16-byte alignment that the calling convention guarantees at a call.
    pub(crate) const OF_A_CALL: Self = Self { modulus: 16, remainder: 0 };
    /// A stack that is aligned to 64 bytes. This single case is enough for a run on concrete
    /// values.
    pub const WIDEST: Self = Self { modulus: WIDEST_ALIGNMENT, remainder: 0 };
}

/// Calls `run` once for each case of the stack's alignment that the code can tell apart, so that
/// the calls together cover every possible stack address. For example, code that aligns its frame
/// to 32 bytes is run with the stack pointer at 0 and at 16 mod 32.
pub fn on_every_stack<T>(mut run: impl FnMut(StackAlignment) -> Result<T>) -> Result<Vec<T>> {
    let (mut results, mut pending) = (Vec::new(), vec![StackAlignment::OF_A_CALL]);
    while let Some(alignment @ StackAlignment { modulus, remainder }) = pending.pop() {
        match run(alignment) {
            Err(error) if error.is::<StackPointerIsLost>() && modulus < WIDEST_ALIGNMENT => {
                let halves = [remainder, remainder + modulus];
                pending.extend(
                    halves.map(|remainder| StackAlignment { modulus: 2 * modulus, remainder }),
                );
            }
            outcome => results.push(outcome?),
        }
    }
    Ok(results)
}

#[derive(Debug, thiserror::Error)]
#[error("the stack pointer depends on an input, or on where the stack is")]
struct StackPointerIsLost;

impl Diagnostic for StackPointerIsLost {}

impl<I: Isa, W: Words> Machine<'_, I, W> {
    /// Allocates a stack of `size` bytes, and points the stack pointer at its top. The size must be
    /// a multiple of 64.
    pub(super) fn allocate_stack(&mut self, size: usize, alignment: StackAlignment) {
        assert!((size as u64).is_multiple_of(WIDEST_ALIGNMENT), "the stack has an odd size");
        let StackAlignment { modulus, remainder } = alignment;
        self.stack = self.memory.allocate_at(remainder, size, Access::Write);
        let base = self.stack.start - remainder;
        let pointer = self.words.pointer(base..self.stack.end, modulus);
        self.registers[I::STACK_POINTER] = self.words.offset(&pointer, self.stack.end - base);
    }

    pub(crate) fn stack_pointer(&self) -> Result<u64> {
        self.address(&self.registers[I::STACK_POINTER]).map_err(|_| Report::new(StackPointerIsLost))
    }

    /// Fails if `before` points into the stack and `after`, the result of masking it, is neither a
    /// known address nor a known number. The error makes `on_every_stack` retry with more low bits
    /// of the stack's address fixed. Compilers emit such a mask to align a large frame, before they
    /// probe its pages and move the stack pointer.
    pub(crate) fn check_rounding(&self, before: &W::Word, after: &W::Word) -> Result<()> {
        let is_in_stack = self.words.address(before).is_some_and(|at| self.stack.contains(&at));
        let is_lost = self.words.address(after).or(self.words.known(after)).is_none();
        if is_in_stack && is_lost { Err(Report::new(StackPointerIsLost)) } else { Ok(()) }
    }

    /// Executes one instruction, which may access the stack no more than `red_zone` bytes below the
    /// stack pointer. Returns the part of the stack that the instruction has released, which a
    /// signal handler may now overwrite.
    pub(crate) fn step_within_stack(&mut self, red_zone: u64) -> Result<std::ops::Range<u64>> {
        let (address, before) = (self.pc, self.stack_pointer()?);
        self.step()?;
        let after = self.stack_pointer()?;
        ensure!(
            (self.stack.start..=self.stack.end).contains(&after),
            "the stack pointer leaves the frame"
        );
        let unowned = self.stack.start..before.min(after) - red_zone;
        ensure!(
            !self.memory.accesses.iter().any(|(at, _)| unowned.contains(at)),
            "{} reaches below the stack pointer",
            self.program.describe(address)
        );
        Ok(before - red_zone..after - red_zone)
    }

    /// Returns the `size` bytes below the stack pointer, which a skipped callee may have used.
    /// Fails if they do not fit in the stack, or if the stack pointer is misaligned.
    pub(crate) fn frame_of_callee(&mut self, size: usize) -> Result<std::ops::Range<u64>> {
        let top = self.stack_pointer()?;
        ensure!(
            self.is_aligned(&self.registers[I::STACK_POINTER].clone(), 16),
            "the stack is misaligned"
        );
        self.memory.check(top - size as u64, size, Access::Write)?;
        Ok(top - size as u64..top)
    }
}

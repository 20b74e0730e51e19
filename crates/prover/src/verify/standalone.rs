//! The rules that every assembly routine must obey, whatever its pre- and postconditions. They
//! apply whether the symbolic execution represents values as polynomials, as a circuit or as taint.

use std::rc::Rc;

use miette::{Result, ensure};

use crate::machine::{Function, Isa, Machine, Program, StackAlignment, Words};

/// The most stack, in bytes, that an assembly routine may use.
pub(crate) const FRAME_BYTES: usize = 1024;

/// The sorted addresses at which a routine's instructions start. The routine may jump only to
/// these. A jump into the middle of an instruction could execute bytes that a linker changes.
#[derive(Clone)]
pub(super) struct OwnInstructions(Rc<[u64]>);

impl<'a, I: Isa, W: Words> Machine<'a, I, W> {
    /// Returns a machine that assumes nothing about where a linker puts the routine or its
    /// constants.
    pub(super) fn for_routine(program: &'a Program<I>, routine: &Function, words: W) -> Self {
        let mut machine = Self::new(program, words);
        machine.memory.unlink(routine.start..routine.end);
        machine
    }

    pub(super) fn enter_routine(
        &mut self,
        routine: &Function,
        arguments: Vec<W::Word>,
    ) -> Result<OwnInstructions> {
        self.enter(routine, (FRAME_BYTES, StackAlignment::OF_A_CALL), arguments)?;
        Ok(OwnInstructions(self.program.listing(routine)?.into()))
    }

    pub(super) fn step_in_routine(&mut self, own: &OwnInstructions) -> Result<()> {
        let is_own = own.0.binary_search(&self.pc).is_ok();
        ensure!(is_own, "it runs code that is not one of its own instructions");
        // Windows has no red zone, and a signal handler may overwrite what a routine has released.
        let released = self.step_within_stack(0)?;
        self.memory.forget(released);
        Ok(())
    }

    pub(super) fn finish_routine(&mut self, own: &OwnInstructions) -> Result<()> {
        while !self.has_returned() {
            self.step_in_routine(own)?;
        }
        self.check_convention()
    }
}

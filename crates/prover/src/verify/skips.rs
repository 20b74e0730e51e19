//! The calls that taint tracking treats specially. They are calls to SHA-512, to variable-time
//! functions, to the marker that makes ML-KEM's matrix seed public, and to the wrapper that clears
//! registers after code that handles secrets.

use miette::{Result, WrapErr, ensure};

use super::operation::{Byte, Operation, Parameter, SEED_BYTES, VariableTime};
use super::outlined::{
    DIGEST_BYTES, GUARD_FRAME_BYTES, HEAD_LENGTHS, Outlined, SHA512_FRAME_BYTES,
};
use super::run::Run;
use crate::machine::{Access, Flag, Flags, Isa, Machine, Taint, Words};

impl<I: Isa> Run<'_, I> {
    pub(super) fn step_or_skip(&mut self, operation: &Operation, outlined: Outlined) -> Result<()> {
        match self.machine.pc {
            pc if pc == outlined.enter.start => {
                self.enter_guard().wrap_err("on entering the guard")
            }
            pc if pc == outlined.leave.start => self.leave_guard().wrap_err("on leaving the guard"),
            pc if pc == outlined.sha512.start => self.hash().wrap_err("at a call to SHA-512"),
            pc if operation.seed_declassifier.is_some_and(|function| pc == function.start) => {
                self.declassify_seed()
            }
            pc => match operation.variable_time.iter().find(|callee| pc == callee.function.start) {
                Some(callee) => self
                    .skip_on_public_data(callee)
                    .wrap_err_with(|| format!("at a call to {}", callee.function.name)),
                None => self.step(),
            },
        }
    }

    fn enter_guard(&mut self) -> Result<()> {
        self.check_no_secret_in(0..I::REGISTERS)?;
        self.skip_end_of_guard()?;
        self.machine.registers[I::RESULT] = *self.ticket.insert(self.machine.words.token(false));
        Ok(())
    }

    fn leave_guard(&mut self) -> Result<()> {
        let given = self.machine.registers[I::ARGUMENTS[0]];
        ensure!(self.ticket.take() == Some(given), "the ticket is not the one that it gave");
        self.skip_end_of_guard()
    }

    /// Skips a call to `enter` or `leave`, which wrap code that handles secrets in order to clear
    /// the registers. A separate check shows that neither leaves a secret in a caller-saved
    /// register, or adds a secret to the stack.
    fn skip_end_of_guard(&mut self) -> Result<()> {
        let machine = &mut self.machine;
        machine.skip_function()?;
        machine.flags = Flags::all(Flag::Unset);
        for register in Machine::<I, Taint>::scratch_registers() {
            machine.registers[register] = machine.words.uninitialised();
        }
        for address in machine.frame_of_callee(GUARD_FRAME_BYTES)?.step_by(8) {
            let old = machine.load(address, 8)?;
            let new = machine.words.derived_from(&[old]);
            machine.store(address, 8, &new)?;
        }
        Ok(())
    }

    fn hash(&mut self) -> Result<()> {
        let machine = &mut self.machine;
        let [digest, head, head_bytes, message, length] =
            [0, 1, 2, 3, 4].map(|i| machine.registers[I::ARGUMENTS[i]]);
        let head_bytes = machine.known(&head_bytes, "the length of the head")? as usize;
        ensure!(HEAD_LENGTHS.contains(&head_bytes), "a head of {head_bytes} bytes is not checked");
        ensure!(
            self.message == Some([message, length]) || machine.words.known(&length) == Some(0),
            "its message is neither empty nor the operation's own"
        );
        machine.memory.check(machine.address(&head)?, head_bytes, Access::Read)?;
        let digest = machine.address(&digest)?;
        machine.skip_function()?;
        let frame = machine.frame_of_callee(SHA512_FRAME_BYTES)?;
        let secret = machine.words.unknown(64);
        let mut words = frame.step_by(8).chain((digest..).step_by(8).take(DIGEST_BYTES / 8));
        words.try_for_each(|address| machine.store(address, 8, &secret))
    }

    /// Replaces each word of ML-KEM's matrix seed by its own symbolic value, which is marked as
    /// public. Copies of the seed can then be recognised when the function under proof returns.
    fn declassify_seed(&mut self) -> Result<()> {
        ensure!(self.seed.is_empty(), "it declassifies more than one seed");
        let start = self.machine.address(&self.machine.registers[I::ARGUMENTS[0]])?;
        for address in (start..).step_by(8).take(SEED_BYTES / 8) {
            let token = self.machine.words.token(false);
            self.machine.store(address, 8, &token)?;
            self.seed.push(token);
        }
        self.step()
    }

    /// Checks that no argument of a variable-time function holds a secret, and skips the call. The
    /// function might spill its caller's secret registers, so its stack frame is marked as secret.
    fn skip_on_public_data(&mut self, callee: &VariableTime) -> Result<()> {
        let mut outputs = Vec::new();
        for (number, (parameter, &register)) in
            callee.parameters.iter().zip(I::ARGUMENTS).enumerate()
        {
            let word = self.machine.registers[register];
            let is_public = match *parameter {
                Parameter::Word => word.secret == 0,
                Parameter::Reads(bytes) | Parameter::Writes(bytes) => {
                    let start = self.machine.address(&word)?;
                    if matches!(parameter, Parameter::Writes(_)) {
                        outputs.extend((start..start + bytes).step_by(8));
                    }
                    !self.bytes(&(start..start + bytes))?.contains(&Byte::Secret)
                }
            };
            ensure!(is_public, "argument {number} depends on a secret");
        }
        let machine = &mut self.machine;
        machine.skip_function()?;
        let [secret, public] = [machine.words.unknown(64), machine.words.uninitialised()];
        let mut frame = machine.frame_of_callee(callee.frame_bytes)?.step_by(8);
        frame.try_for_each(|address| machine.store(address, 8, &secret))?;
        outputs.into_iter().try_for_each(|address| machine.store(address, 8, &public))
    }
}

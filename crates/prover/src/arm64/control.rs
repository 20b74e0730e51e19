//! The Arm64 condition codes, branches, and instructions on the system registers NZCV and DIT.

use disarm64_defn::InsnClass as C;
use miette::{Result, WrapErr};

use super::{Arm64, Instruction, Step};
use crate::machine::Bitwise::{And, Xor};
use crate::machine::{Flag, Flags, Isa, Words};

/// The encodings of NOP, DSB NSH and ISB, which change no register and no memory.
const WITHOUT_EFFECT: [u32; 3] = [0xd503_201f, 0xd503_379f, 0xd503_3fdf];
const RET: u32 = 0xd65f_03c0;
const READ_NZCV: u32 = 0xd53b_4200;
const WRITE_NZCV: u32 = 0xd51b_4200;
const READ_DIT: u32 = 0xd53b_42a0;
const WRITE_DIT: u32 = 0xd51b_42a0;

impl Instruction {
    /// Returns whether the instruction reads or writes DIT, the register for data-independent
    /// timing.
    pub(crate) fn uses_dit(&self) -> bool {
        [READ_DIT, WRITE_DIT].contains(&(self.word() & !31))
    }
}

impl<W: Words> Step<'_, '_, W> {
    /// Executes a branch or a system instruction, or returns `false` for any other instruction.
    pub(super) fn control(&mut self) -> Result<bool> {
        let i = self.instruction;
        let [t, n, ..] = i.registers();
        if let Some((from, bits)) = i.distance_field() {
            if self.is_taken()? {
                self.jump(i.address.wrapping_add(i.signed_field(from, bits) << 2))?;
            }
        } else if matches!((i.class(), i.mnemonic()), (C::BRANCH_REG, "br" | "blr")) {
            let target = self.read(n, 64);
            self.jump(
                self.machine.address(&target).wrap_err("the target of a jump is not known")?,
            )?;
        } else if i.word() == RET {
            Arm64::ret(self.machine)?;
        } else if i.word() & !31 == READ_NZCV {
            let (nzcv, zero) = (self.nzcv()?, self.constant(0));
            let word = self.machine.words.join(&nzcv, &zero, 28);
            self.write(t, word);
        } else if i.word() & !31 == WRITE_NZCV {
            let word = self.read(t, 32);
            let [nzcv, _] = self.machine.words.split(&word, 28);
            self.set_nzcv(nzcv);
        } else if i.uses_dit() {
            // The model does not track the DIT bit, since the bit changes no result.
            self.machine.check_may_ask_cpu()?;
            if i.word() & !31 == READ_DIT {
                let (any, mask) = (self.machine.words.uninitialised(), self.constant(1 << 24));
                let word = self.machine.words.bitwise(And, &any, &mask);
                self.write(t, word);
            }
        } else {
            return Ok(WITHOUT_EFFECT.contains(&i.word()));
        }
        Ok(true)
    }

    fn jump(&mut self, target: u64) -> Result<()> {
        if let "bl" | "blr" = self.instruction.mnemonic() {
            let next = self.machine.pointer_into_program(self.machine.pc)?;
            return Arm64::call(self.machine, target, next);
        }
        self.machine.pc = target;
        Ok(())
    }

    fn is_taken(&mut self) -> Result<bool> {
        let i = self.instruction;
        let (bit, wanted) = match i.class() {
            C::CONDBRANCH => (self.condition(i.field(0, 4))?, true),
            C::COMPBRANCH => {
                let word = self.read(i.field(0, 5), i.bits());
                (self.machine.words.is_zero(&word), !i.bit(24))
            }
            C::TESTBRANCH => {
                let (word, at) =
                    (self.read(i.field(0, 5), 64), i.field(31, 1) << 5 | i.field(19, 5));
                (self.machine.words.extract(&word, at, 1), i.bit(24))
            }
            _ => return Ok(true),
        };
        let bit = self.machine.decided(bit);
        Ok(self.machine.known(&bit, "a branch")? == u64::from(wanted))
    }

    /// Evaluates a 4-bit condition code, and returns 1 if the condition holds and 0 otherwise. An
    /// odd code below 15 is the negation of the code before it.
    pub(super) fn condition(&mut self, code: usize) -> Result<W::Word> {
        const EQ: usize = 0;
        const NE: usize = 1;
        const CS: usize = 2;
        const MI: usize = 4;
        const VS: usize = 6;
        const VC: usize = 7;
        const HI: usize = 8;
        const GE: usize = 10;
        const GT: usize = 12;
        let (words, flags) = (&mut self.machine.words, &self.machine.flags);
        let (operation, first, second) = match code {
            EQ => return flags.zero.value(words),
            CS => return flags.carry.value(words),
            MI => return flags.sign.value(words),
            VS => return flags.overflow.value(words),
            HI => (And, CS, NE),
            GE => (Xor, MI, VC),
            GT => (And, GE, NE),
            14.. => return Ok(words.constant(1)),
            _ => return self.condition(code - 1).map(|bit| self.machine.words.not(&bit, 1)),
        };
        let (first, second) = (self.condition(first)?, self.condition(second)?);
        Ok(self.machine.words.bitwise(operation, &first, &second))
    }

    /// Returns the flags N, Z, C and V as a 4-bit word, with N as the top bit.
    pub(super) fn nzcv(&mut self) -> Result<W::Word> {
        let (none, words, flags) = (self.constant(0), &mut self.machine.words, &self.machine.flags);
        let in_order = [&flags.sign, &flags.zero, &flags.carry, &flags.overflow];
        in_order
            .into_iter()
            .try_fold(none, |high, flag| flag.value(words).map(|bit| words.join(&high, &bit, 1)))
    }

    pub(super) fn set_nzcv(&mut self, nzcv: W::Word) {
        let [sign, zero, carry, overflow] = [3, 2, 1, 0].map(|at| Flag::Bit(nzcv.clone(), at));
        self.machine.flags = Flags { carry, zero, sign, overflow };
    }
}

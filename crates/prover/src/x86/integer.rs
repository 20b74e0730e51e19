//! The x86-64 instructions on the general-purpose registers, with jumps and calls.

use iced_x86::{Code, ConditionCode, Mnemonic as M, OpKind, Register};
use miette::{Result, WrapErr, ensure};

use super::flags::{Flag, Flags};
use super::register::{RAX, RDX};
use super::{Step, X86, pop, push};
use crate::machine::{Bitwise, Isa, Words};

impl<W: Words> Step<'_, '_, W> {
    /// Executes an integer or control-flow instruction, or returns `false` for any other
    /// instruction.
    pub(super) fn integer(&mut self) -> Result<bool> {
        let (instruction, bits) = (self.instruction, self.bits(0));
        let result = match instruction.mnemonic() {
            M::Mov | M::Movzx => Some(self.read(1)?),
            M::Movsx | M::Movsxd => {
                let (word, from) = (self.read(1)?, self.bits(1));
                Some(self.machine.words.signed_shift(&word, from, 0, bits))
            }
            M::Lea => {
                let address = self.effective_address()?;
                Some(self.machine.words.low(&address, bits))
            }
            M::Add | M::Adc | M::Inc | M::Sub | M::Sbb | M::Dec | M::Neg => {
                Some(self.add_or_subtract()?)
            }
            M::Cmp => self.add_or_subtract().map(|_| None)?,
            M::Adcx | M::Adox => Some(self.add_on_one_flag()?),
            M::And | M::Andn => Some(self.logical(Bitwise::And)?),
            M::Or => Some(self.logical(Bitwise::Or)?),
            M::Xor => Some(self.logical(Bitwise::Xor)?),
            M::Test => self.logical(Bitwise::And).map(|_| None)?,
            M::Not => {
                let word = self.read(0)?;
                Some(self.machine.words.not(&word, bits))
            }
            M::Mul | M::Imul | M::Mulx if bits >= 32 => self.multiply()?,
            M::Shl | M::Shr | M::Sar | M::Shld | M::Shrd | M::Rol | M::Ror => Some(self.shift()?),
            M::Rorx => {
                let (word, count) = (self.read(1)?, usize::from(instruction.immediate8()) % bits);
                Some(self.machine.words.funnel(&word, &word, count, bits))
            }
            M::Bt | M::Btr if !self.is_memory(0) => self.bit_test()?,
            M::Bswap if bits >= 32 => {
                let (word, words) = (self.read(0)?, &mut self.machine.words);
                let bytes = words.elements(&[word], 8);
                let reversed: Vec<_> = bytes[..bits / 8].iter().rev().cloned().collect();
                words.lanes(&reversed, 8).pop()
            }
            M::Popcnt => {
                let (word, zero) = (self.read(1)?, self.constant(0));
                self.machine.flags = Flags::all(Flag::Undefined);
                let words = &mut self.machine.words;
                Some(
                    words
                        .elements(&[word], 1)
                        .iter()
                        .fold(zero, |sum, bit| words.sum(&sum, bit, 8)),
                )
            }
            M::Xchg if !self.is_memory(0) => {
                let (first, second) = (self.read(0)?, self.read(1)?);
                self.write(1, &first)?;
                Some(second)
            }
            M::Push if instruction.stack_pointer_increment() == -8 => {
                let word = self.read(0)?;
                push(self.machine, &word).map(|()| None)?
            }
            M::Pop if bits == 64 => Some(pop(self.machine)?),
            M::Cpuid | M::Xgetbv => self.describe_cpu().map(|()| None)?,
            M::Nop | M::Endbr64 => None,
            _ => return self.conditional_or_jump(),
        };
        result.map_or(Ok(()), |result| self.write(0, &result)).map(|()| true)
    }

    fn conditional_or_jump(&mut self) -> Result<bool> {
        let (instruction, code) = (self.instruction, self.instruction.code());
        let condition = instruction.condition_code();
        if code == Code::Retnq {
            X86::ret(self.machine)?;
        } else if matches!(code, Code::Call_rel32_64 | Code::Call_rm64) {
            let (target, next) =
                (self.target()?, self.machine.pointer_into_program(self.machine.pc)?);
            X86::call(self.machine, target, next)?;
        } else if matches!(code, Code::Jmp_rel8_64 | Code::Jmp_rel32_64 | Code::Jmp_rm64) {
            self.machine.pc = self.target()?;
        } else if condition == ConditionCode::None || code.is_loopcc() {
            return Ok(false);
        } else {
            let holds = self.machine.flags.test(&mut self.machine.words, condition)?;
            let holds = self.machine.decided(holds);
            if instruction.is_jcc_short_or_near() {
                if self.machine.known(&holds, "a branch")? == 1 {
                    self.machine.pc = self.target()?;
                }
            } else if instruction.op_count() == 1 {
                self.write(0, &holds)?; // SETcc
            } else {
                let (old, new) = (self.read(0)?, self.read(1)?); // CMOVcc
                let chosen = self.machine.words.select(&holds, &old, &new);
                self.write(0, &chosen)?;
            }
        }
        Ok(true)
    }

    fn target(&mut self) -> Result<u64> {
        if self.instruction.op0_kind() == OpKind::NearBranch64 {
            return Ok(self.instruction.near_branch64());
        }
        let target = self.read(0)?;
        self.machine.address(&target).wrap_err("the target of a jump is not known")
    }

    fn add_or_subtract(&mut self) -> Result<W::Word> {
        let (mnemonic, bits, zero) = (self.instruction.mnemonic(), self.bits(0), self.constant(0));
        let adds = matches!(mnemonic, M::Add | M::Adc | M::Inc);
        let (a, b) = match mnemonic {
            M::Inc | M::Dec => (self.read(0)?, self.constant(1)),
            M::Neg => (zero.clone(), self.read(0)?),
            _ if !adds && self.are_same(0, 1) => (zero.clone(), zero.clone()),
            _ => (self.read(0)?, self.read(1)?),
        };
        let (words, flags) = (&mut self.machine.words, &mut self.machine.flags);
        let carry =
            if matches!(mnemonic, M::Adc | M::Sbb) { flags.carry.value(words)? } else { zero };
        let [carry, result] =
            if adds { words.add(&a, &b, &carry, bits) } else { words.sub(&a, &b, &carry, bits) };
        let carry = if matches!(mnemonic, M::Inc | M::Dec) {
            flags.carry.clone()
        } else {
            Flag::Bit(carry, 0)
        };
        let overflow = if adds { Flag::SumOverflow } else { Flag::DifferenceOverflow };
        let operands = [a, b, result.clone()];
        *flags = Flags::after(&result, bits, carry, overflow(operands.clone(), bits - 1));
        if mnemonic == M::Cmp {
            flags.zero = Flag::AreEqual(operands);
        }
        Ok(result)
    }

    fn add_on_one_flag(&mut self) -> Result<W::Word> {
        let (a, b, bits) = (self.read(0)?, self.read(1)?, self.bits(0));
        let (words, flags) = (&mut self.machine.words, &mut self.machine.flags);
        let flag = if self.instruction.mnemonic() == M::Adcx {
            &mut flags.carry
        } else {
            &mut flags.overflow
        };
        let carry = flag.value(words)?;
        let [carry, sum] = words.add(&a, &b, &carry, bits);
        *flag = Flag::Bit(carry, 0);
        Ok(sum)
    }

    fn logical(&mut self, operation: Bitwise) -> Result<W::Word> {
        let (bits, zero) = (self.bits(0), self.constant(0));
        let (a, b) = match self.instruction.mnemonic() {
            M::Xor if self.are_same(0, 1) => (zero.clone(), zero.clone()),
            M::Andn => {
                (self.read(1).map(|word| self.machine.words.not(&word, bits))?, self.read(2)?)
            }
            _ => (self.read(0)?, self.read(1)?),
        };
        let result = self.machine.words.bitwise(operation, &a, &b);
        self.machine.flags =
            Flags::after(&result, bits, Flag::Bit(zero.clone(), 0), Flag::Bit(zero, 0));
        Ok(result)
    }

    fn multiply(&mut self) -> Result<Option<W::Word>> {
        let (mnemonic, count, bits) =
            (self.instruction.mnemonic(), self.instruction.op_count(), self.bits(0));
        let a = match (mnemonic, count) {
            (M::Mulx, _) => {
                self.read_register(if bits == 64 { Register::RDX } else { Register::EDX })?
            }
            (_, 1) => self.read_register(if bits == 64 { Register::RAX } else { Register::EAX })?,
            _ => self.read(count - 2)?,
        };
        let (b, words) = (self.read(count - 1)?, &mut self.machine.words);
        let [high, low] = if mnemonic == M::Imul {
            words.signed_mul(&a, &b, bits)
        } else {
            words.mul(&a, &b, bits)
        };
        if mnemonic == M::Mulx {
            self.write(1, &low)?;
            return Ok(Some(high));
        }
        self.machine.flags = Flags::all(Flag::Undefined);
        if count > 1 {
            return Ok(Some(low));
        }
        (self.machine.registers[RDX], self.machine.registers[RAX]) = (high, low);
        Ok(None)
    }

    fn shift(&mut self) -> Result<W::Word> {
        let (mnemonic, bits, zero) = (self.instruction.mnemonic(), self.bits(0), self.constant(0));
        let count = self.read(self.instruction.op_count() - 1)?;
        let count = self.machine.known(&count, "a shift count")? as usize % bits.max(32);
        ensure!(count < bits, "the model has no shift by a whole operand");
        let word = self.read(0)?;
        let filler = match mnemonic {
            M::Shld | M::Shrd => self.read(1)?,
            M::Rol | M::Ror => word.clone(),
            _ => zero,
        };
        let (words, flags) = (&mut self.machine.words, &mut self.machine.flags);
        let (result, last_out) = match mnemonic {
            _ if count == 0 => return Ok(word),
            M::Shl | M::Shld | M::Rol => {
                (words.funnel(&word, &filler, bits - count, bits), bits - count)
            }
            M::Sar => (words.signed_shift(&word, bits, count, bits), count - 1),
            _ => (words.funnel(&filler, &word, count, bits), count - 1),
        };
        let carry = Flag::Bit(word, last_out);
        *flags = match mnemonic {
            M::Rol | M::Ror => Flags { carry, overflow: Flag::Undefined, ..flags.clone() },
            _ => Flags::after(&result, bits, carry, Flag::Undefined),
        };
        Ok(result)
    }

    fn bit_test(&mut self) -> Result<Option<W::Word>> {
        let (word, position, zero) = (self.read(0)?, self.read(1)?, self.constant(0));
        let position = self.machine.known(&position, "a bit position")? as usize % self.bits(0);
        let (words, flags) = (&mut self.machine.words, &mut self.machine.flags);
        let cleared = (self.instruction.mnemonic() == M::Btr)
            .then(|| words.insert(&word, position, 1, &zero));
        *flags = Flags {
            carry: Flag::Bit(word, position),
            zero: flags.zero.clone(),
            ..Flags::all(Flag::Undefined)
        };
        Ok(cleared)
    }
}

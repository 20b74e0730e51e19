//! The Arm64 instructions on the general-purpose registers.

use disarm64_defn::InsnClass as C;
use miette::{Result, ensure, miette};

use super::{SP, Step};
use crate::machine::{Bitwise, Flag, Flags, Words, ones};

impl<W: Words> Step<'_, '_, W> {
    /// Executes an integer data-processing instruction, or returns `false` for any other
    /// instruction.
    pub(super) fn integer(&mut self) -> Result<bool> {
        let i = self.instruction;
        let ([d, n, m, _], bits) = (i.registers(), i.bits());
        let result = match (i.class(), i.mnemonic()) {
            (
                C::ADDSUB_IMM | C::ADDSUB_EXT | C::ADDSUB_SHIFT | C::ADDSUB_CARRY,
                "add" | "adds" | "sub" | "subs" | "adc" | "adcs" | "sbc" | "sbcs",
            ) => self.add_or_subtract()?,
            (C::LOG_IMM | C::LOG_SHIFT, _) => self.logical()?,
            (C::MOVEWIDE, mnemonic) => {
                let (value, at) = (i.field(5, 16) as u64, 16 * i.field(21, 2));
                ensure!(at < bits, "the shift is not an encoding");
                match mnemonic {
                    "movz" => self.constant(value << at),
                    "movn" => self.constant(!(value << at) & ones(bits)),
                    _ => {
                        let (old, value) = (self.read(d, bits), self.constant(value));
                        self.machine.words.insert(&old, at, 16, &value)
                    }
                }
            }
            (C::PCRELADDR, _) => {
                let (offset, scale) =
                    (i.signed_field(5, 19) << 2 | i.field(29, 2) as u64, 12 * i.field(31, 1));
                ensure!(
                    scale == 0 || self.machine.memory.is_linked(),
                    "it takes the page of an address, which depends on where it is linked"
                );
                self.machine
                    .pointer_into_program((i.address >> scale).wrapping_add(offset) << scale)?
            }
            (C::BITFIELD, "ubfm" | "sbfm" | "bfm") => self.bit_field()?,
            (C::EXTRACT, "extr") if i.field(10, 6) < bits && i.bit(22) == i.bit(31) => {
                let (high, low) = (self.read(n, bits), self.read(m, bits));
                self.machine.words.funnel(&high, &low, i.field(10, 6), bits)
            }
            (C::DP_2SRC, "lslv" | "lsrv" | "asrv" | "rorv") => {
                let (word, count) = (self.read(n, bits), self.read(m, bits.ilog2() as usize));
                let count = self.machine.known(&count, "a shift count")?;
                self.shift(&word, i.field(10, 2), count as usize, bits)?
            }
            (C::DP_1SRC, "rev") => {
                let word = self.read(n, bits);
                self.reverse_bytes(&word, bits)
            }
            (C::DP_3SRC, "madd" | "msub" | "umaddl" | "umulh" | "smulh") => self.multiply(),
            (C::CONDSEL, _) => {
                let (first, mut second) = (self.read(n, bits), self.read(m, bits));
                if i.bit(30) {
                    second = self.machine.words.not(&second, bits);
                }
                if i.bit(10) {
                    let one = self.constant(1);
                    second = self.machine.words.sum(&second, &one, bits);
                }
                let holds = self.condition(i.field(12, 4))?;
                let holds = self.machine.decided(holds);
                self.choose(&holds, &second, &first)
            }
            (C::CONDCMP_IMM | C::CONDCMP_REG, _) => return self.compare_if().map(|()| true),
            _ => return Ok(false),
        };
        let may_write_sp = match i.class() {
            C::ADDSUB_IMM | C::ADDSUB_EXT => !i.bit(29),
            C::LOG_IMM => i.mnemonic() != "ands",
            _ => false,
        };
        if may_write_sp || d != SP {
            self.machine.registers[d] = result;
        }
        Ok(true)
    }

    /// Returns `a` if `bit` is 0 and `b` otherwise. A choice between all ones and zero is computed
    /// by a subtraction, so that the mask stays linear in the bit.
    fn choose(&mut self, bit: &W::Word, a: &W::Word, b: &W::Word) -> W::Word {
        let (zero, words) = (self.constant(0), &mut self.machine.words);
        match (words.known(a), words.known(b)) {
            (Some(u64::MAX), Some(0)) => {
                let fails = words.not(bit, 1);
                let [_, mask] = words.sub(&zero, &fails, &zero, 64);
                mask
            }
            _ => words.select(bit, a, b),
        }
    }

    fn add_or_subtract(&mut self) -> Result<W::Word> {
        let (i, bits) = (self.instruction, self.instruction.bits());
        let [_, n, m, _] = i.registers();
        let (a, b) = match i.class() {
            C::ADDSUB_IMM => {
                ensure!(!i.bit(23), "the shift is not an encoding");
                let value = i.field(10, 12) << (12 * i.field(22, 1));
                (self.read_or_sp(n, bits), self.constant(value as u64))
            }
            C::ADDSUB_EXT => {
                ensure!(i.field(10, 3) <= 4 && i.field(22, 2) == 0, "the shift is not an encoding");
                (self.read_or_sp(n, bits), self.extended_register(i.field(10, 3), bits)?)
            }
            C::ADDSUB_SHIFT => {
                ensure!(i.field(22, 2) < 3, "the shift is not an encoding");
                (self.read(n, bits), self.shifted_register()?)
            }
            _ => (self.read(n, bits), self.read(m, bits)),
        };
        let carry = (i.class() == C::ADDSUB_CARRY)
            .then(|| self.machine.flags.carry.value(&mut self.machine.words));
        let (result, flags) = self.with_flags(a, b, carry.transpose()?);
        if i.bit(29) {
            self.machine.flags = flags;
        }
        Ok(result)
    }

    /// Adds, or subtracts if bit 30 of the encoding is set, and returns the result and the new
    /// flags. After a subtraction, the carry flag means that there was no borrow.
    fn with_flags(
        &mut self,
        a: W::Word,
        b: W::Word,
        carry: Option<W::Word>,
    ) -> (W::Word, Flags<W::Word>) {
        let (bits, subtracts) = (self.instruction.bits(), self.instruction.bit(30));
        let compares = subtracts && carry.is_none();
        let (zero, words) = (self.constant(0), &mut self.machine.words);
        let [carry, result] = if subtracts {
            let borrow = carry.map_or(zero, |carry| words.not(&carry, 1));
            let [borrow, difference] = words.sub(&a, &b, &borrow, bits);
            [words.not(&borrow, 1), difference]
        } else {
            words.add(&a, &b, &carry.unwrap_or(zero), bits)
        };
        let overflow = if subtracts { Flag::DifferenceOverflow } else { Flag::SumOverflow };
        let operands = [a, b, result.clone()];
        let mut flags =
            Flags::after(&result, bits, Flag::Bit(carry, 0), overflow(operands.clone(), bits - 1));
        if compares {
            flags.zero = Flag::AreEqual(operands);
        }
        (result, flags)
    }

    fn compare_if(&mut self) -> Result<()> {
        let (i, bits) = (self.instruction, self.instruction.bits());
        let [_, n, m, _] = i.registers();
        let (holds, a) = (self.condition(i.field(12, 4))?, self.read(n, bits));
        let b = if i.bit(11) { self.constant(m as u64) } else { self.read(m, bits) };
        self.machine.flags = self.with_flags(a, b, None).1;
        let (compared, otherwise) = (self.nzcv()?, self.constant(i.field(0, 4) as u64));
        let nzcv = self.machine.words.select(&holds, &otherwise, &compared);
        self.set_nzcv(nzcv);
        Ok(())
    }

    fn logical(&mut self) -> Result<W::Word> {
        let (i, bits) = (self.instruction, self.instruction.bits());
        let b = if i.class() == C::LOG_IMM {
            self.constant(i.bit_mask().ok_or_else(|| miette!("the mask is not an encoding"))?)
        } else {
            let word = self.shifted_register()?;
            if i.bit(21) { self.machine.words.not(&word, bits) } else { word }
        };
        let operation = [Bitwise::And, Bitwise::Or, Bitwise::Xor, Bitwise::And][i.field(29, 2)];
        if operation == Bitwise::Or && i.field(5, 5) == SP {
            return Ok(b); // MOV
        }
        let a = self.read(i.field(5, 5), bits);
        let result = self.machine.words.bitwise(operation, &a, &b);
        if i.class() == C::LOG_IMM && bits == 64 {
            self.machine.check_rounding(&a, &result)?;
        }
        if i.field(29, 2) == 3 {
            let clear = Flag::Bit(self.constant(0), 0);
            self.machine.flags = Flags::after(&result, bits, clear.clone(), clear);
        }
        Ok(result)
    }

    /// Executes UBFM, SBFM or BFM, which move a bit field to another position. The shifts by a
    /// constant are aliases of these.
    fn bit_field(&mut self) -> Result<W::Word> {
        let (i, bits) = (self.instruction, self.instruction.bits());
        let ([d, n, ..], rotation, top) = (i.registers(), i.field(16, 6), i.field(10, 6));
        ensure!(rotation.max(top) < bits && i.bit(22) == i.bit(31), "the field is not an encoding");
        let (from, to) = if top >= rotation { (rotation, 0) } else { (0, bits - rotation) };
        let (word, zero) = (self.read(n, top + 1), self.constant(0));
        let old = (i.mnemonic() == "bfm").then(|| self.read(d, bits));
        let words = &mut self.machine.words;
        let field = if i.mnemonic() == "sbfm" {
            words.signed_shift(&word, top + 1, from, bits - to)
        } else {
            let [field, _] = words.split(&word, from);
            field
        };
        Ok(match old {
            Some(old) => words.insert(&old, to, top + 1 - from, &field),
            None => words.join(&field, &zero, to),
        })
    }

    fn multiply(&mut self) -> W::Word {
        let (i, bits) = (self.instruction, self.instruction.bits());
        let [_, n, m, a] = i.registers();
        let [x, y] = [n, m].map(|r| self.read(r, if i.mnemonic() == "umaddl" { 32 } else { bits }));
        let (addend, zero, words) = (self.read(a, bits), self.constant(0), &mut self.machine.words);
        if let "umulh" | "smulh" = i.mnemonic() {
            let [high, _] =
                if i.bit(23) { words.mul(&x, &y, 64) } else { words.signed_mul(&x, &y, 64) };
            return high;
        }
        let product = words.low_mul(&x, &y, bits);
        let [_, result] = if i.bit(15) {
            words.sub(&addend, &product, &zero, bits)
        } else {
            words.add(&addend, &product, &zero, bits)
        };
        result
    }

    fn reverse_bytes(&mut self, word: &W::Word, bits: usize) -> W::Word {
        let (zero, words) = (self.constant(0), &mut self.machine.words);
        (0..bits).step_by(8).fold(zero, |high, from| {
            let byte = words.extract(word, from, 8);
            words.join(&high, &byte, 8)
        })
    }
}

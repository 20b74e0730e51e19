//! Instructions on the vector registers: bitwise ones, and others on elements of 64 bits.

use disarm64_defn::InsnClass as C;
use miette::Result;

use super::Step;
use crate::machine::Bitwise::{And, Or, Xor};
use crate::machine::Words;

impl<W: Words> Step<'_, '_, W> {
    /// Applies the instruction, or says that it is not one of these.
    pub(super) fn vector(&mut self) -> Result<bool> {
        const FMOV_TO_GENERAL: u32 = 0x9e66_0000;
        const FMOV_TO_VECTOR: u32 = 0x9e67_0000;
        let i = self.instruction;
        let ([d, n, m, _], zero) = (i.registers(), self.constant(0));
        let [old, a, b] = [d, n, m].map(|vector| self.lanes(vector));
        let is_full = i.bit(30);
        // Whether it names a lane of 64 bits, and which.
        let (names_lane, lane) = (is_full && i.field(16, 4) == 8, i.field(20, 1));
        let result = match (i.class(), i.mnemonic()) {
            _ if i.word() & !0x3ff == FMOV_TO_VECTOR => [self.read(n, 64), zero],
            _ if i.word() & !0x3ff == FMOV_TO_GENERAL => {
                self.write(d, a[0].clone());
                return Ok(true);
            }
            (C::ASIMDINS, "umov") if names_lane => {
                self.write(d, a[lane].clone());
                return Ok(true);
            }
            (C::ASIMDINS, "dup") if names_lane => {
                let word = if i.bit(11) { self.read(n, 64) } else { a[lane].clone() };
                [word.clone(), word]
            }
            (C::ASIMDINS, "ins") if names_lane => {
                let mut lanes = old;
                lanes[lane] = if i.bit(29) { a[i.field(14, 1)].clone() } else { self.read(n, 64) };
                lanes
            }
            (C::ASIMDIMM, "movi") if is_full && i.bit(29) && i.field(12, 4) == 14 => {
                let bits = i.field(16, 3) << 5 | i.field(5, 5);
                let bytes = std::array::from_fn(|at| 0xff * (bits >> at & 1) as u8);
                [(); 2].map(|()| self.constant(u64::from_le_bytes(bytes)))
            }
            (C::ASIMDEXT, "ext") if is_full => {
                let (all, from) = ([a, b].concat(), 8 * i.field(11, 4));
                [from / 64, from / 64 + 1]
                    .map(|low| self.machine.words.funnel(&all[low + 1], &all[low], from % 64, 64))
            }
            (_, "sha512h" | "sha512h2" | "sha512su0" | "sha512su1") => self.sha512(old, a, b),
            (C::ASIMDSAME | C::ASIMDMISC, _) => {
                let mut lanes = [zero.clone(), zero];
                for lane in 0..=usize::from(is_full) {
                    let Some(word) = self.in_lane(&old[lane], &a[lane], &b[lane])? else {
                        return Ok(false);
                    };
                    lanes[lane] = word;
                }
                lanes
            }
            _ => return Ok(false),
        };
        self.set_lanes(d, result);
        Ok(true)
    }

    fn in_lane(&mut self, old: &W::Word, a: &W::Word, b: &W::Word) -> Result<Option<W::Word>> {
        let (i, zero) = (self.instruction, self.constant(0));
        let (is_whole, words) = (i.bit(30) && i.field(22, 2) == 3, &mut self.machine.words);
        Ok(Some(match (i.class(), i.mnemonic()) {
            (C::ASIMDSAME, "orr") if i.field(5, 5) == i.field(16, 5) => a.clone(),
            (C::ASIMDSAME, "orr") => words.bitwise(Or, a, b),
            (C::ASIMDSAME, "and") => words.bitwise(And, a, b),
            (C::ASIMDSAME, "eor") => words.bitwise(Xor, a, b),
            (C::ASIMDSAME, "bsl") => self.blend(old, a, b),
            (C::ASIMDSAME, "bit") => self.blend(b, a, old),
            (C::ASIMDSAME, "bif") => self.blend(b, old, a),
            (C::ASIMDSAME, "add") if is_whole => self.sum(a, b, 64),
            (C::ASIMDSAME, "ushl") if is_whole => {
                let count = words.low(b, 8);
                let count = self.machine.known(&count, "a shift count")? as i8;
                match usize::from(count.unsigned_abs()) {
                    64.. => zero,
                    distance => self.shift(a, usize::from(count < 0), distance, 64)?,
                }
            }
            (C::ASIMDMISC, "cmeq") if is_whole => {
                let is_zero = words.is_zero(a);
                let [_, mask] = words.sub(&zero, &is_zero, &zero, 64);
                mask
            }
            (C::ASIMDMISC, "rev64") if i.field(22, 2) == 0 => self.reverse_bytes(a, 64),
            _ => return Ok(None),
        }))
    }

    /// The bits of `set` where `mask` has ones, and elsewhere those of `clear`.
    pub(super) fn blend(&mut self, mask: &W::Word, set: &W::Word, clear: &W::Word) -> W::Word {
        let words = &mut self.machine.words;
        let others = words.not(mask, 64);
        let (set, clear) = (words.bitwise(And, mask, set), words.bitwise(And, &others, clear));
        words.bitwise(Or, &set, &clear)
    }
}

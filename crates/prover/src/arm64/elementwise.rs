//! The Arm64 vector instructions that compute each element of the result from the sources' elements
//! at the same position.

use disarm64_defn::InsnClass as C;
use miette::Result;

use super::Step;
use super::vector::Elements;
use crate::machine::Bitwise::{And, Or, Xor};
use crate::machine::Words;

const FNEG_OF_TWO_LANES: u32 = 0x6ee0_f800;

impl<W: Words> Step<'_, '_, W> {
    /// Executes an element-wise vector instruction, or returns `false` for any other instruction.
    pub(super) fn elementwise(&mut self) -> Result<bool> {
        let i = self.instruction;
        let bits = match i.class() {
            C::ASIMDSHF => 8 << (i.field(19, 4) | 1).ilog2(),
            _ => 8 << i.field(22, 2),
        };
        match (i.class(), i.mnemonic().trim_end_matches('2')) {
            (C::ASIMDSAME, "and" | "orr" | "eor" | "bsl" | "bit" | "bif") => self.in_bits(),
            (C::ASIMDMISC, "xtn") | (C::ASIMDSHF, "shrn" | "rshrn") if bits < 64 => {
                self.narrow(bits)
            }
            (C::ASIMDDIFF, "smull" | "smlal") | (C::ASIMDSHF, "sshll" | "ushll") if bits < 64 => {
                self.widen(bits)
            }
            (C::ASIMDSAME | C::ASIMDMISC | C::ASIMDSHF, _) => {
                return self.at_one_size(bits);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn in_bits(&mut self) {
        let (i, [d, n, m, _]) = (self.instruction, self.instruction.registers());
        let [old, a, b] = [d, n, m].map(|vector| self.lanes(vector));
        let words = &mut self.machine.words;
        let lanes = [0, 1].map(|lane| match (i.mnemonic(), &old[lane], &a[lane], &b[lane]) {
            ("orr", _, a, _) if n == m => a.clone(),
            ("orr", _, a, b) => words.bitwise(Or, a, b),
            ("and", _, a, b) => words.bitwise(And, a, b),
            ("eor", _, a, b) => words.bitwise(Xor, a, b),
            ("bsl", old, a, b) => words.blend(old, a, b),
            ("bit", old, a, b) => words.blend(b, a, old),
            (_, old, a, b) => words.blend(b, old, a),
        });
        self.set_elements(d, &lanes, 64);
    }

    fn at_one_size(&mut self, bits: usize) -> Result<bool> {
        let [d, n, m, _] = self.instruction.registers();
        let [old, a, b] = [d, n, m].map(|vector| self.elements(vector, bits));
        let mut results = Vec::new();
        for ((old, a), b) in old.iter().zip(&a).zip(&b) {
            let Some(result) = self.element(bits, [old, a, b])? else { return Ok(false) };
            results.push(result);
        }
        self.set_result(results, bits).map(|()| true)
    }

    fn element(&mut self, bits: usize, [old, a, b]: [&W::Word; 3]) -> Result<Option<W::Word>> {
        let (i, zero, words) = (self.instruction, self.constant(0), &mut self.machine.words);
        Ok(Some(match (i.class(), i.mnemonic()) {
            (C::ASIMDSAME, "add") => words.sum(a, b, bits),
            (C::ASIMDSAME, "sub") => words.difference(a, b, bits),
            (C::ASIMDSAME, "mul") if bits < 64 => words.mul(a, b, bits)[1].clone(),
            (C::ASIMDSAME, "mla") if bits < 64 => {
                let [_, product] = words.mul(a, b, bits);
                words.sum(old, &product, bits)
            }
            (C::ASIMDSAME, "ushl") if bits == 64 => {
                let count = words.low(b, 8);
                let count = self.machine.known(&count, "a shift count")? as i8;
                match usize::from(count.unsigned_abs()) {
                    64.. => zero,
                    distance => self.shift(a, usize::from(count < 0), distance, 64)?,
                }
            }
            (C::ASIMDSHF, "shl") => self.shift(a, 0, i.field(16, 7) % bits, bits)?,
            (C::ASIMDSHF, "ushr" | "usra") => {
                let [shifted, _] = words.split(a, bits - i.field(16, 7) % bits);
                if i.mnemonic() == "usra" { words.sum(old, &shifted, bits) } else { shifted }
            }
            (C::ASIMDSHF, "sshr") => {
                words.signed_shift(a, bits, bits - i.field(16, 7) % bits, bits)
            }
            (C::ASIMDMISC, "neg") => words.difference(&zero, a, bits),
            (C::ASIMDMISC, "cmlt") => words.signed_shift(a, bits, bits - 1, bits),
            (C::ASIMDMISC, "cmeq") => {
                let is_zero = words.is_zero(a);
                words.difference(&zero, &is_zero, bits)
            }
            // FNEG only flips each lane's top bit. The compiler uses it to make the constant 2^63.
            _ if i.word() & !0x3ff == FNEG_OF_TWO_LANES => {
                let top = words.constant(1 << 63);
                words.bitwise(Xor, a, &top)
            }
            _ => return Ok(None),
        }))
    }

    /// Executes a narrowing instruction, which fills one half of the destination with elements of
    /// `bits` bits, made from source elements that are twice as wide.
    fn narrow(&mut self, bits: usize) {
        let (i, [d, n, ..]) = (self.instruction, self.instruction.registers());
        let count = if i.class() == C::ASIMDSHF { bits - i.field(16, 7) % bits } else { 0 };
        let half =
            self.constant(if i.mnemonic().starts_with("rshrn") { 1 << (count - 1) } else { 0 });
        let mut results = self.elements(d, bits);
        results.truncate(64 / bits * i.field(30, 1));
        for wide in self.elements(n, 2 * bits) {
            let words = &mut self.machine.words;
            let rounded = if words.known(&half) == Some(0) {
                wide
            } else {
                words.sum(&wide, &half, 2 * bits)
            };
            results.push(words.extract(&rounded, count, bits));
        }
        self.set_elements(d, &results, bits);
    }

    /// Executes a widening instruction, which takes elements of `bits` bits from one half of each
    /// source, and fills the destination with elements that are twice as wide.
    fn widen(&mut self, bits: usize) {
        let (i, [d, n, m, _]) = (self.instruction, self.instruction.registers());
        let [a, b] =
            [n, m].map(|vector| self.elements(vector, bits).split_off(64 / bits * i.field(30, 1)));
        let (old, zero, words) =
            (self.elements(d, 2 * bits), self.constant(0), &mut self.machine.words);
        let results = old.iter().zip(a).zip(b).map(|((old, a), b)| {
            if i.class() == C::ASIMDDIFF {
                let product = words.wide_signed_mul(&a, &b, bits);
                return if i.mnemonic().starts_with("smlal") {
                    words.sum(old, &product, 2 * bits)
                } else {
                    product
                };
            }
            let wide = if i.bit(29) { a } else { words.signed_shift(&a, bits, 0, 2 * bits) };
            words.funnel(&wide, &zero, 2 * bits - i.field(16, 7) % bits, 2 * bits)
        });
        let results: Elements<W> = results.collect();
        let mut lanes = words.lanes(&results, 2 * bits);
        self.set_lanes(d, [lanes.remove(0), lanes.remove(0)]);
    }
}

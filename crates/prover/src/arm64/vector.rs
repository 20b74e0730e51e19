//! Dispatches the Arm64 vector instructions, and executes those that only move elements.

use disarm64_defn::InsnClass as C;
use miette::{Result, ensure};

use super::Step;
use crate::machine::Bitwise::{And, Or};
use crate::machine::{Words, ones};

/// The elements of a vector register, least significant first.
pub(super) type Elements<W> = Vec<<W as Words>::Word>;

impl<W: Words> Step<'_, '_, W> {
    /// Executes a vector instruction, or returns `false` if the model has no such vector
    /// instruction.
    pub(super) fn vector(&mut self) -> Result<bool> {
        const FMOV_TO_GENERAL: u32 = 0x9e66_0000;
        const FMOV_TO_VECTOR: [u32; 2] = [0x1e27_0000, 0x9e67_0000];
        let i = self.instruction;
        let ([d, n, m, _], zero) = (i.registers(), self.constant(0));
        match (i.class(), i.mnemonic()) {
            _ if FMOV_TO_VECTOR.contains(&(i.word() & !0x3ff)) => {
                let word = self.read(n, i.bits());
                self.set_lanes(d, [word, zero]);
            }
            _ if i.word() & !0x3ff == FMOV_TO_GENERAL => self.write(d, self.lanes(n)[0].clone()),
            (C::ASIMDINS | C::ASISDONE, _) => return self.copy_element(),
            (C::ASIMDIMM, _) => return Ok(self.with_constant()),
            (C::ASIMDPERM, _) => return self.permute(),
            (C::ASIMDEXT, "ext") if i.bit(30) || !i.bit(14) => {
                let count = 1 + i.field(30, 1);
                let all = [n, m].map(|vector| self.lanes(vector)[..count].to_vec()).concat();
                let (first, from) = (i.field(14, 1), 8 * i.field(11, 3));
                let lanes = (first..first + count)
                    .map(|low| self.machine.words.funnel(&all[low + 1], &all[low], from, 64));
                let lanes: Elements<W> = lanes.collect();
                self.set_elements(d, &lanes, 64);
            }
            (C::ASIMDTBL, "tbl") => {
                let registers = (0..=i.field(13, 2)).map(|next| (n + next) % 32);
                let table: Vec<_> = registers.flat_map(|vector| self.elements(vector, 8)).collect();
                let bytes = self.elements(m, 8).into_iter().map(|index| {
                    let index = self.machine.known(&index, "a shuffle")?;
                    Ok(table.get(index as usize).unwrap_or(&zero).clone())
                });
                let bytes = bytes.collect::<Result<_>>()?;
                self.set_result(bytes, 8)?;
            }
            (C::ASIMDMISC, "rev64") if i.field(22, 2) < 3 => {
                let bits = 8 << i.field(22, 2);
                let mut elements = self.elements(n, bits);
                elements.chunks_mut(64 / bits).for_each(<[_]>::reverse);
                self.set_elements(d, &elements, bits);
            }
            (_, "sha512h" | "sha512h2" | "sha512su0" | "sha512su1") => {
                let lanes = self.sha512(self.lanes(d), self.lanes(n), self.lanes(m));
                self.set_lanes(d, lanes);
            }
            _ => return self.elementwise(),
        }
        Ok(true)
    }

    /// Executes DUP, INS, UMOV or SMOV, each of which copies one element. Returns `false` for a
    /// form that the model lacks.
    fn copy_element(&mut self) -> Result<bool> {
        let i = self.instruction;
        let ([d, n, ..], size) = (i.registers(), i.field(16, 5).trailing_zeros() as usize);
        ensure!(size < 4, "the size is not an encoding");
        let (bits, index) = (8 << size, i.field(16, 5) >> (size + 1));
        match i.mnemonic() {
            "umov" if i.bit(30) == (bits == 64) => {
                let element = self.elements(n, bits).remove(index);
                self.write(d, element);
            }
            "smov" if bits < 32 << i.field(30, 1) => {
                let element = self.elements(n, bits).remove(index);
                let extended =
                    self.machine.words.signed_shift(&element, bits, 0, 32 << i.field(30, 1));
                self.write(d, extended);
            }
            "dup" if i.class() == C::ASISDONE => {
                let lanes = [self.elements(n, bits).remove(index), self.constant(0)];
                self.set_lanes(d, lanes);
            }
            "dup" => {
                let element = if i.bit(11) {
                    self.read(n, bits)
                } else {
                    self.elements(n, bits).remove(index)
                };
                self.set_result(vec![element; 128 / bits], bits)?;
            }
            "ins" if i.bit(30) => {
                let mut elements = self.elements(d, bits);
                elements[index] = match i.bit(29) {
                    true => self.elements(n, bits).remove(i.field(11, 4) >> size),
                    false => self.read(n, bits),
                };
                self.set_result(elements, bits)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Executes MOVI, MVNI, ORR or BIC with an immediate, which is a byte that is shifted and
    /// repeated. Returns `false` for a form that the model lacks.
    fn with_constant(&mut self) -> bool {
        let i = self.instruction;
        let (byte, mode) = ((i.field(16, 3) << 5 | i.field(5, 5)) as u64, i.field(12, 4));
        let repeated = |element: u64, bits| element * (u64::MAX / ones(bits));
        let value = match mode {
            0..8 => repeated(byte << (8 * (mode / 2)), 32),
            8..12 => repeated(byte << (8 * (mode / 2 % 2)), 16),
            12 | 13 => repeated(((byte + 1) << (8 * (mode - 11))) - 1, 32),
            14 if i.bit(29) => {
                u64::from_le_bytes(std::array::from_fn(|at| 0xff * (byte >> at & 1) as u8))
            }
            14 => repeated(byte, 8),
            _ => return false,
        };
        let value = self.constant(if mode < 14 && i.bit(29) { !value } else { value });
        let [low, high] = self.lanes(i.field(0, 5)).map(|old| match mode {
            0..12 if mode % 2 == 1 => {
                self.machine.words.bitwise(if i.bit(29) { And } else { Or }, &old, &value)
            }
            _ => value.clone(),
        });
        let high = if i.bit(30) { high } else { self.constant(0) };
        self.set_lanes(i.field(0, 5), [low, high]);
        true
    }

    fn permute(&mut self) -> Result<bool> {
        let i = self.instruction;
        let ([_, n, m, _], bits, second) = (i.registers(), 8 << i.field(22, 2), i.field(14, 1));
        let count = (64 << i.field(30, 1)) / bits;
        let both = [n, m].map(|vector| self.elements(vector, bits)[..count].to_vec()).concat();
        let source = |at: usize| match i.mnemonic() {
            "uzp1" | "uzp2" => Some(2 * at + second),
            "zip1" | "zip2" => Some(at % 2 * count + second * count / 2 + at / 2),
            "trn1" | "trn2" => Some(at % 2 * count + at / 2 * 2 + second),
            _ => None,
        };
        let elements = (0..count).map(|at| both.get(source(at)?).cloned()).collect();
        let Some(elements) = elements else { return Ok(false) };
        self.set_result(elements, bits).map(|()| true)
    }

    pub(super) fn elements(&mut self, vector: usize, bits: usize) -> Elements<W> {
        self.machine.words.elements(&self.lanes(vector), bits)
    }

    /// Sets a vector register from its elements. An instruction on 64-bit vectors clears the upper
    /// half.
    pub(super) fn set_elements(&mut self, vector: usize, elements: &[W::Word], bits: usize) {
        let mut lanes = self.machine.words.lanes(elements, bits).into_iter();
        let [low, high] = [true, self.instruction.bit(30)]
            .map(|is_set| lanes.next().filter(|_| is_set).unwrap_or_else(|| self.constant(0)));
        self.set_lanes(vector, [low, high]);
    }

    /// Sets the destination register from its elements. Fails for a vector of one 64-bit element,
    /// which is a reserved encoding.
    pub(super) fn set_result(&mut self, elements: Elements<W>, bits: usize) -> Result<()> {
        ensure!(bits < 64 || self.instruction.bit(30), "the size is not an encoding");
        self.set_elements(self.instruction.field(0, 5), &elements, bits);
        Ok(())
    }
}

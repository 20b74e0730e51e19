//! Models of the C library functions that compiled code calls. Their behaviour is assumed.

use miette::{Result, bail, ensure};

use super::{Isa, Machine, Words};

impl<I: Isa, W: Words> Machine<'_, I, W> {
    pub(super) fn library_call(&mut self, name: &str) -> Result<()> {
        const AT_HWCAP: u64 = 16;
        let [first, second, third] = [0, 1, 2].map(|i| self.registers[I::ARGUMENTS[i]].clone());
        match name {
            "getauxval" => {
                ensure!(self.words.known(&first) == Some(AT_HWCAP), "only AT_HWCAP has a model");
                let capabilities =
                    self.cpu_answer(I::hardware_capabilities(&self.program.cpu), 64)?;
                self.skip_function_without_secrets()?;
                self.registers[I::RESULT] = capabilities;
                return Ok(());
            }
            "memcpy" | "memmove" => {
                self.copy(&first, &second, self.known(&third, "the length")?, name == "memmove")?;
                self.skip_function()?;
            }
            "memset" => {
                let byte = self.words.low(&second, 8);
                let word = u64::from_le_bytes([self.known(&byte, "the byte")? as u8; 8]);
                for (offset, size) in pieces(self.known(&third, "the length")?) {
                    let piece = self.words.constant(word & super::ones(8 * size));
                    self.store(self.address(&first)? + offset, size, &piece)?;
                }
                self.skip_function_without_secrets()?;
            }
            _ => bail!("the checker has no model of it"),
        }
        self.registers[I::RESULT] = first;
        Ok(())
    }

    fn copy(&mut self, to: &W::Word, from: &W::Word, length: u64, may_overlap: bool) -> Result<()> {
        if length == 0 {
            return Ok(());
        }
        let (to, from) = (self.address(to)?, self.address(from)?);
        ensure!(may_overlap || to.abs_diff(from) >= length, "the two buffers overlap");
        let words = pieces(length).map(|(offset, size)| self.load(from + offset, size));
        let words: Vec<_> = words.collect::<Result<_>>()?;
        pieces(length)
            .zip(words)
            .try_for_each(|((offset, size), word)| self.store(to + offset, size, &word))
    }
}

/// Splits `length` bytes into `(offset, size)` pieces of at most 8 bytes. Whole words come first,
/// so that a copy preserves what is known about each word.
fn pieces(length: u64) -> impl Iterator<Item = (u64, usize)> {
    (0..length).step_by(8).map(move |offset| (offset, (length - offset).min(8) as usize))
}

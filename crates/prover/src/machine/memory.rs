//! Memory as aligned little-endian words, with a check on every access.

use std::ops::Range;

use miette::{Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::{Binary, Words};

/// Buffers are filed this far apart, above any binary.
pub(super) const SPACING: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone)]
pub(crate) struct Memory<'a, Word> {
    binary: &'a Binary,
    buffers: Vec<(Range<u64>, Access)>,
    pub(crate) cells: FxHashMap<u64, Word>,
    /// What the latest instruction touched.
    pub(crate) accesses: Vec<(u64, Access)>,
}

impl<'a, Word: Clone> Memory<'a, Word> {
    pub(crate) fn new(binary: &'a Binary) -> Self {
        Self { binary, buffers: Vec::new(), cells: FxHashMap::default(), accesses: Vec::new() }
    }

    /// A new buffer of uninitialised bytes, which may be read and perhaps written.
    pub(crate) fn allocate(&mut self, size: usize, access: Access) -> Range<u64> {
        let start = SPACING * (self.buffers.len() as u64 + 1);
        self.buffers.push((start..start + size as u64, access));
        start..start + size as u64
    }

    pub(crate) fn check(&mut self, address: u64, size: usize, access: Access) -> Result<()> {
        let end = address.saturating_add(size as u64);
        ensure!(!self.binary.is_variable(address..end), "it uses a global variable");
        let buffer =
            self.buffers.iter().find(|(range, _)| range.start <= address && end <= range.end);
        let writable = buffer.map(|(_, allowed)| *allowed == Access::Write).or_else(|| {
            let (segment, bytes) = self.binary.at(address)?;
            (size <= bytes.len()).then_some(segment.writable)
        });
        match (access, writable) {
            (Access::Read, None) => bail!("it reads outside its buffers and its frame"),
            (Access::Write, None) => bail!("it writes outside its buffers and its frame"),
            (Access::Write, Some(false)) => bail!("it writes to what it may only read"),
            _ => self.accesses.push((address, access)),
        }
        Ok(())
    }

    pub(super) fn load<W: Words<Word = Word>>(
        &mut self,
        words: &mut W,
        address: u64,
        size: usize,
    ) -> Result<Word> {
        self.check(address, size, Access::Read)?;
        let (cell, from, bits) = first_part(address, size);
        let first = self.cell(words, cell);
        let low = words.extract(&first, from, bits);
        if bits == 8 * size {
            return Ok(low);
        }
        let second = self.cell(words, cell + 8);
        let high = words.low(&second, 8 * size - bits);
        Ok(words.join(&high, &low, bits))
    }

    pub(super) fn store<W: Words<Word = Word>>(
        &mut self,
        words: &mut W,
        address: u64,
        size: usize,
        value: &Word,
    ) -> Result<()> {
        self.check(address, size, Access::Write)?;
        let (cell, from, bits) = first_part(address, size);
        if bits == 64 {
            self.cells.insert(cell, value.clone());
            return Ok(());
        }
        let [high, low] = words.split(value, bits);
        for (cell, from, bits, part) in
            [(cell, from, bits, low), (cell + 8, 0, 8 * size - bits, high)]
        {
            if bits > 0 {
                let old = self.cell(words, cell);
                self.cells.insert(cell, words.insert(&old, from, bits, &part));
            }
        }
        Ok(())
    }

    fn cell<W: Words<Word = Word>>(&mut self, words: &mut W, address: u64) -> Word {
        let initial = || {
            let bytes = [0, 1, 2, 3, 4, 5, 6, 7]
                .map(|i| self.binary.at(address + i).map(|(_, bytes)| bytes[0]));
            match bytes {
                [None, .., None] => words.uninitialised(),
                _ => words.constant(u64::from_le_bytes(bytes.map(Option::unwrap_or_default))),
            }
        };
        self.cells.entry(address).or_insert_with(initial).clone()
    }
}

/// The cell that an access starts in, and the first bit and the number of bits that it takes there.
fn first_part(address: u64, size: usize) -> (u64, usize, usize) {
    let from = 8 * (address % 8) as usize;
    (address & !7, from, (8 * size).min(64 - from))
}

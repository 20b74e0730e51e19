//! The modelled memory, which is stored as aligned little-endian words. Every access is checked
//! against the bounds and permissions of the buffers.

use std::ops::Range;

use miette::{Result, bail, ensure, miette};
use rustc_hash::FxHashMap;

use super::binary::Relocation;
use super::{Binary, PAGE, Words};

/// The distance between the start addresses of consecutive buffers in the modelled memory. The
/// first buffer also starts this far from zero, which puts it above the binary's code and data.
const SPACING: u64 = 1 << 32;

/// The kind of a memory access, or the most that code may do to a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// The code only reads the memory.
    Read,
    /// The code writes the memory, and may also read it.
    Write,
}

/// What symbolic execution may assume about where the program's code and data are loaded.
#[derive(Clone)]
enum Layout<Word> {
    /// The program is not position-independent, so it is at the addresses in its file.
    Fixed,
    /// The program is loaded as a whole at an unknown page boundary, to which this word points.
    Loaded(Word),
    /// A routine and each of its constants may be anywhere, as in any other program that links the
    /// routine. The fields are the routine's addresses in the file, and a pointer to each constant
    /// that the routine has referred to so far.
    Unlinked(Range<u64>, FxHashMap<u64, Word>),
}

#[derive(Clone)]
pub(crate) struct Memory<'a, Word> {
    binary: &'a Binary,
    layout: Layout<Word>,
    buffers: Vec<(Range<u64>, Access)>,
    pub(crate) cells: FxHashMap<u64, Word>,
    /// The address and the kind of each access that the latest instruction made.
    pub(crate) accesses: Vec<(u64, Access)>,
    /// Whether the code may use the global variables in which CPU detection caches its results.
    pub(crate) may_use_caches: bool,
    /// When an operand's address depends on an input, the model is given its lowest possible value.
    /// This is how many bytes higher the address may be. It is zero for any other instruction.
    pub(super) slack: u64,
}

impl<'a, Word: Clone> Memory<'a, Word> {
    pub(crate) fn new<W: Words<Word = Word>>(binary: &'a Binary, words: &mut W) -> Self {
        let layout = match binary.is_position_independent {
            true => Layout::Loaded(words.pointer(0..binary.end(), PAGE)),
            false => Layout::Fixed,
        };
        let (buffers, cells, accesses) = Default::default();
        Self { binary, layout, buffers, cells, accesses, may_use_caches: false, slack: 0 }
    }

    /// Treats the routine and each of its constants as being at separate unknown addresses, instead
    /// of where the linker put them. From then on the routine may refer only to its own code and to
    /// constants.
    pub(crate) fn unlink(&mut self, routine: Range<u64>) {
        self.layout = Layout::Unlinked(routine, FxHashMap::default());
    }

    /// Returns whether the linker's layout is known, and with it each address's offset within a
    /// page.
    pub(crate) fn is_linked(&self) -> bool {
        !matches!(self.layout, Layout::Unlinked(..))
    }

    /// Allocates an uninitialised buffer that starts `skew` bytes past an aligned model address.
    pub(super) fn allocate_at(&mut self, skew: u64, size: usize, access: Access) -> Range<u64> {
        let start = SPACING * (self.buffers.len() as u64 + 1) + skew;
        self.buffers.push((start..start + size as u64, access));
        start..start + size as u64
    }

    /// Lets code write to the global variables in the address range `variables`. Only the test of
    /// the prover's instruction model against a CPU needs this.
    pub(crate) fn allow(&mut self, variables: Range<u64>) {
        self.buffers.push((variables, Access::Write));
    }

    /// Accepts a plain number as an address. Fails unless the program is loaded at a fixed address.
    pub(super) fn fixed_address(&self, number: u64) -> Result<u64> {
        let is_fixed = matches!(self.layout, Layout::Fixed) && number < SPACING;
        ensure!(is_fixed, "it uses the fixed address {number:#x}");
        Ok(number)
    }

    pub(super) fn pointer_into_program<W: Words<Word = Word>>(
        &mut self,
        words: &mut W,
        address: u64,
    ) -> Result<Word> {
        match &self.layout {
            Layout::Fixed => Ok(words.constant(address)),
            Layout::Loaded(start) => Ok(words.offset(start, address)),
            Layout::Unlinked(routine, _) if routine.contains(&address) => {
                Ok(words.pointer(address..address, 1))
            }
            Layout::Unlinked(..) => self.pointer_to_constant(words, address),
        }
    }

    /// Returns a pointer into the constant that contains `address`. Each constant becomes a
    /// separate buffer, so that a pointer to it cannot reach its neighbours.
    fn pointer_to_constant<W: Words<Word = Word>>(
        &mut self,
        words: &mut W,
        address: u64,
    ) -> Result<Word> {
        let (start, bytes) = self.binary.constant_at(address).ok_or_else(|| {
            miette!("it names a global variable, or a place that is no constant with a symbol")
        })?;
        let Layout::Unlinked(routine, mut parts) = self.layout.clone() else {
            unreachable!("it is unlinked")
        };
        let pointer = parts.entry(start).or_insert_with(|| {
            let buffer = self.allocate_at(0, bytes.len(), Access::Read);
            for (cell, bytes) in buffer.clone().step_by(8).zip(bytes.chunks(8)) {
                let word = bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
                self.cells.insert(cell, words.constant(word));
            }
            words.pointer(buffer, 1)
        });
        let pointer = words.offset(pointer, address - start);
        self.layout = Layout::Unlinked(routine, parts);
        Ok(pointer)
    }

    pub(crate) fn check(&mut self, address: u64, size: usize, access: Access) -> Result<()> {
        let end = address.saturating_add(size as u64);
        let buffer =
            self.buffers.iter().find(|(range, _)| range.start <= address && end <= range.end);
        let allowed = match buffer {
            Some(&(_, allowed)) => Some(allowed),
            None => self.access_to_program(address..end)?,
        };
        match (access, allowed) {
            (Access::Read, None) => bail!("it reads outside its buffers and its frame"),
            (Access::Write, None) => bail!("it writes outside its buffers and its frame"),
            (Access::Write, Some(Access::Read)) => bail!("it writes to what it may only read"),
            _ => self.accesses.push((address, access)),
        }
        Ok(())
    }

    fn access_to_program(&self, bytes: Range<u64>) -> Result<Option<Access>> {
        if !self.is_linked() || !self.binary.holds(&bytes) {
            return Ok(None);
        }
        if self.binary.is_constant(&bytes) {
            return Ok(Some(Access::Read));
        }
        let is_cache = bytes.end - bytes.start == 1 && self.binary.caches.contains(&bytes.start);
        ensure!(is_cache && self.may_use_caches, "it uses a global variable");
        Ok(Some(Access::Write))
    }

    /// Marks every word of the modelled memory that overlaps the address range `bytes` as having an
    /// unknown value.
    pub(crate) fn forget(&mut self, bytes: Range<u64>) {
        if !bytes.is_empty() {
            (bytes.start & !7..bytes.end)
                .step_by(8)
                .for_each(|cell| drop(self.cells.remove(&cell)));
        }
    }

    pub(super) fn load<W: Words<Word = Word>>(
        &mut self,
        words: &mut W,
        address: u64,
        size: usize,
    ) -> Result<Word> {
        self.check(address, size + self.slack as usize, Access::Read)?;
        if self.slack > 0 {
            let is_input = |(bytes, access): &(Range<u64>, _)| {
                bytes.contains(&address) && *access == Access::Read
            };
            ensure!(
                self.buffers.iter().any(is_input),
                "it indexes what is neither an input nor a constant"
            );
            return Ok(words.unknown(8 * size));
        }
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
        self.check(address, size + self.slack as usize, Access::Write)?;
        if self.slack > 0 {
            self.forget(address..address + size as u64 + self.slack);
            return Ok(());
        }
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
        if let Some(word) = self.cells.get(&address) {
            return word.clone();
        }
        let word = match (self.binary.relocations.get(&address), &self.layout) {
            (Some(&Relocation::Import(place)), _) => words.pointer(place..place, 1),
            (Some(&Relocation::Relative(to)), Layout::Loaded(start)) => words.offset(start, to),
            (Some(_), _) => words.uninitialised(),
            (None, _) => match self.binary.word_at(address) {
                Some(value) => words.constant(value),
                None => words.uninitialised(),
            },
        };
        self.cells.insert(address, word.clone());
        word
    }
}

/// Returns the part of an access that lies in its first aligned word: that word's address, the
/// first bit accessed, and the number of bits.
fn first_part(address: u64, size: usize) -> (u64, usize, usize) {
    let from = 8 * (address % 8) as usize;
    (address & !7, from, (8 * size).min(64 - from))
}

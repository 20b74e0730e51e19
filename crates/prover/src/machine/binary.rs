//! A linked ELF file, as the dynamic loader would leave it in memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use miette::{IntoDiagnostic, Result, WrapErr, bail, ensure, miette};
pub use object::Architecture;
use object::read::elf::{ElfFile64, ProgramHeader, SectionHeader};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSegment, ObjectSymbol, ObjectSymbolTable,
    RelocationFlags, RelocationTarget, SymbolKind, elf,
};
use rustc_hash::FxHashMap;

/// The first of the made-up addresses that stand for imported functions. They are spaced so far
/// apart that a pointer to one function cannot reach another.
const IMPORTS: u64 = 0x5000_0000_0000;
const IMPORT_SPACING: u64 = 1 << 16;

/// A linked ELF executable: its segments, symbols and dynamic relocations.
#[derive(Default)]
pub struct Binary {
    architecture: Option<Architecture>,
    pub(super) is_position_independent: bool,
    pub(crate) segments: Vec<Segment>,
    /// The addresses in the writable segments that the loader makes read-only (RELRO).
    relro: Range<u64>,
    functions: Vec<Function>,
    data_symbols: Vec<Range<u64>>,
    imports: BTreeMap<u64, String>,
    /// The words that the dynamic loader fills in, by address.
    pub(super) relocations: FxHashMap<u64, Relocation>,
    /// The addresses of the one-byte globals in which the `cpufeatures` crate caches the results of
    /// CPU detection.
    pub(crate) caches: Vec<u64>,
}

/// The value that the dynamic loader writes to a relocated word.
pub(super) enum Relocation {
    /// A pointer to this address in the program's own file.
    Relative(u64),
    /// A pointer to an imported function, given by the made-up address that stands for the
    /// function.
    Import(u64),
    Unknown,
}

pub(crate) struct Segment {
    pub(crate) start: u64,
    pub(crate) bytes: Vec<u8>,
    pub(crate) writable: bool,
    pub(crate) executable: bool,
}

/// A function in the binary's symbol table.
#[derive(Clone, Debug)]
pub struct Function {
    /// The function's demangled name, without the hash suffix.
    pub name: String,
    /// The address of the function's first byte.
    pub start: u64,
    /// The address just past the function's last byte.
    pub end: u64,
}

impl Binary {
    /// Reads a 64-bit ELF executable, which must still have its symbols.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).into_diagnostic();
        bytes
            .and_then(|bytes| Self::parse(&bytes))
            .wrap_err_with(|| format!("cannot read {} as an ELF executable", path.display()))
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let file = ElfFile64::<LittleEndian>::parse(bytes).into_diagnostic()?;
        let mut kinds =
            file.elf_section_table().iter().map(|section| section.sh_type(LittleEndian));
        ensure!(
            !kinds.any(|kind| kind == elf::SHT_RELR),
            help = "link it without `-z pack-relative-relocs`",
            "it has packed relocations"
        );
        let mut binary = Self {
            architecture: Some(file.architecture()),
            is_position_independent: file.kind() == ObjectKind::Dynamic,
            ..Self::default()
        };
        binary.read_segments(&file).into_diagnostic()?;
        binary.read_symbols(&file).into_diagnostic()?;
        binary.read_relocations(&file).into_diagnostic()?;
        Ok(binary)
    }

    fn read_segments(&mut self, file: &ElfFile64<LittleEndian>) -> object::Result<()> {
        for segment in file.segments() {
            let mut bytes = segment.data()?.to_vec();
            bytes.resize(segment.size() as usize, 0);
            let (writable, executable) =
                (segment.permissions().writable(), segment.permissions().executable());
            self.segments.push(Segment { start: segment.address(), bytes, writable, executable });
        }
        for header in file.elf_program_headers() {
            if header.p_type(LittleEndian) == elf::PT_GNU_RELRO {
                let start = header.p_vaddr(LittleEndian);
                self.relro = start..start + header.p_memsz(LittleEndian);
            }
        }
        Ok(())
    }

    fn read_symbols(&mut self, file: &ElfFile64<LittleEndian>) -> object::Result<()> {
        for symbol in file.symbols().filter(|symbol| symbol.is_definition()) {
            let name = format!("{:#}", rustc_demangle::demangle(symbol.name()?));
            let (start, end) = (symbol.address(), symbol.address() + symbol.size());
            match symbol.kind() {
                SymbolKind::Text => self.functions.push(Function { name, start, end }),
                SymbolKind::Data if symbol.size() == 1 && name.contains("::STORAGE") => {
                    self.caches.push(start);
                }
                SymbolKind::Data => self.data_symbols.push(start..end),
                _ => {}
            }
        }
        Ok(())
    }

    fn read_relocations(&mut self, file: &ElfFile64<LittleEndian>) -> object::Result<()> {
        let (relative, of_symbol) = match file.architecture() {
            Architecture::Aarch64 => {
                (elf::R_AARCH64_RELATIVE, [elf::R_AARCH64_GLOB_DAT, elf::R_AARCH64_JUMP_SLOT])
            }
            _ => (elf::R_X86_64_RELATIVE, [elf::R_X86_64_GLOB_DAT, elf::R_X86_64_JUMP_SLOT]),
        };
        for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let is = |r_type| relocation.flags() == RelocationFlags::Elf { r_type };
            let value = match (relocation.target(), file.dynamic_symbol_table()) {
                _ if !address.is_multiple_of(8) => {
                    self.relocations.insert(address.next_multiple_of(8), Relocation::Unknown);
                    Relocation::Unknown
                }
                _ if is(relative) => Relocation::Relative(relocation.addend() as u64),
                (RelocationTarget::Symbol(index), Some(symbols))
                    if of_symbol.into_iter().any(is) =>
                {
                    let symbol = symbols.symbol_by_index(index)?;
                    let place = IMPORTS + IMPORT_SPACING * index.0 as u64;
                    self.imports.insert(place, symbol.name()?.into());
                    // If the program defined the symbol itself, that code would run in place of the
                    // C library's.
                    let is_import = symbol.is_undefined() && !symbol.is_weak();
                    if is_import { Relocation::Import(place) } else { Relocation::Unknown }
                }
                _ => Relocation::Unknown,
            };
            self.relocations.insert(address & !7, value);
        }
        Ok(())
    }

    /// Returns the instruction set that the ELF header names.
    pub fn architecture(&self) -> Architecture {
        self.architecture.unwrap_or(Architecture::Unknown)
    }

    /// Returns every function that the symbol table defines.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// Finds the function with this demangled name. Fails unless there is exactly one.
    pub fn function(&self, name: &str) -> Result<&Function> {
        match self.functions.iter().filter(|function| function.name == name).collect::<Vec<_>>()[..]
        {
            [function] => Ok(function),
            [] => bail!(
                help = "the binary must use it, and keep its symbols",
                "there is no function {name}"
            ),
            _ => bail!("several functions are named {name}"),
        }
    }

    /// Returns the function that contains `address`.
    fn function_at(&self, address: u64) -> Option<&Function> {
        self.functions.iter().find(|function| (function.start..function.end).contains(&address))
    }

    pub(crate) fn locate(&self, address: u64) -> String {
        self.function_at(address).map_or(format!("{address:#x}"), |function| {
            format!("{}+{:#x}", function.name, address - function.start)
        })
    }

    /// Returns the address just past the end of the highest segment.
    pub(super) fn end(&self) -> u64 {
        let ends = self.segments.iter().map(|segment| segment.start + segment.bytes.len() as u64);
        ends.max().unwrap_or(0)
    }

    /// Returns whether this range of addresses lies within a single segment.
    pub(super) fn holds(&self, bytes: &Range<u64>) -> bool {
        self.at(bytes.start).is_some_and(|(_, rest)| bytes.end - bytes.start <= rest.len() as u64)
    }

    /// Returns whether this range of addresses, which must lie within one segment, is read-only
    /// once the program is loaded.
    pub(super) fn is_constant(&self, bytes: &Range<u64>) -> bool {
        self.at(bytes.start).is_some_and(|(segment, _)| !segment.writable)
            || self.relro.start <= bytes.start && bytes.end <= self.relro.end
    }

    /// Returns the address and the bytes of the data symbol that contains `address`, if that symbol
    /// is in a read-only segment.
    pub(super) fn constant_at(&self, address: u64) -> Option<(u64, &[u8])> {
        let symbol = self.data_symbols.iter().find(|symbol| symbol.contains(&address))?;
        let (_, bytes) = self.at(symbol.start).filter(|(segment, _)| !segment.writable)?;
        Some((symbol.start, bytes.get(..(symbol.end - symbol.start) as usize)?))
    }

    /// Returns the 64-bit word at `address`, with zeros for bytes outside every segment. Returns
    /// `None` if all eight bytes are outside.
    pub(super) fn word_at(&self, address: u64) -> Option<u64> {
        let bytes =
            [0, 1, 2, 3, 4, 5, 6, 7].map(|i| self.at(address + i).map(|(_, bytes)| bytes[0]));
        let word = u64::from_le_bytes(bytes.map(Option::unwrap_or_default));
        bytes.iter().any(Option::is_some).then_some(word)
    }

    /// Returns the name of the imported function that a call to `address` runs, or `None` if the
    /// address does not stand for an import.
    pub fn import_at(&self, address: u64) -> Option<&str> {
        (address >= IMPORTS).then(|| self.imports.get(&address))?.map(String::as_str)
    }

    /// Returns the segment that contains `address`, and the segment's bytes from that address on.
    pub(crate) fn at(&self, address: u64) -> Option<(&Segment, &[u8])> {
        self.segments.iter().find_map(|segment| {
            let bytes = segment.bytes.get(address.checked_sub(segment.start)? as usize..)?;
            (!bytes.is_empty()).then_some((segment, bytes))
        })
    }

    pub(crate) fn code_at(&self, address: u64) -> Result<&[u8]> {
        let code = self.at(address).filter(|(segment, _)| segment.executable && !segment.writable);
        code.map(|(_, bytes)| bytes).ok_or_else(|| miette!("there is no code at {address:#x}"))
    }
}

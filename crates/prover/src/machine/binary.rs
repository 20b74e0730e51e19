//! A linked ELF file, as the dynamic loader would leave it in memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use miette::{IntoDiagnostic, Result, WrapErr, bail, miette};
pub use object::Architecture;
use object::{
    Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
    SymbolKind,
};

/// Imported functions are given addresses from here up.
const IMPORTS: u64 = 0x5000_0000_0000;

/// The segments and symbols of a program.
#[derive(Default)]
pub struct Binary {
    architecture: Option<Architecture>,
    pub(crate) segments: Vec<Segment>,
    functions: Vec<Function>,
    imports: BTreeMap<u64, String>,
    /// The sections of mutable statics, and the caches of CPU detection among them.
    variables: Vec<Range<u64>>,
    caches: Vec<u64>,
}

pub(crate) struct Segment {
    pub(crate) start: u64,
    pub(crate) bytes: Vec<u8>,
    pub(crate) writable: bool,
    pub(crate) executable: bool,
}

/// A symbol for code.
#[derive(Clone, Debug)]
pub struct Function {
    /// Demangled, with no hash.
    pub name: String,
    /// Its first address.
    pub start: u64,
    /// Just past its last.
    pub end: u64,
}

impl Binary {
    /// Reads an executable that has not been stripped.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).into_diagnostic();
        bytes
            .and_then(|bytes| Self::parse(&bytes).into_diagnostic())
            .wrap_err_with(|| format!("cannot read {} as an ELF executable", path.display()))
    }

    pub(crate) fn parse(bytes: &[u8]) -> object::Result<Self> {
        let file = object::File::parse(bytes)?;
        let mut binary = Self { architecture: Some(file.architecture()), ..Self::default() };
        for segment in file.segments() {
            let mut bytes = segment.data()?.to_vec();
            bytes.resize(segment.size() as usize, 0);
            let (writable, executable) =
                (segment.permissions().writable(), segment.permissions().executable());
            binary.segments.push(Segment { start: segment.address(), bytes, writable, executable });
        }
        for symbol in file
            .symbols()
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition())
        {
            let name = format!("{:#}", rustc_demangle::demangle(symbol.name()?));
            binary.functions.push(Function {
                name,
                start: symbol.address(),
                end: symbol.address() + symbol.size(),
            });
        }

        for section in [".data", ".bss"].into_iter().filter_map(|name| file.section_by_name(name)) {
            binary.variables.push(section.address()..section.address() + section.size());
        }
        for symbol in file.symbols().filter(|symbol| symbol.size() == 1) {
            let name = format!("{:#}", rustc_demangle::demangle(symbol.name()?));
            if name.contains("_cpuid::STORAGE") || name.contains("_hwcap::STORAGE") {
                binary.caches.push(symbol.address());
            }
        }

        // At a base of zero, a relative relocation is its addend.
        for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let value = match (relocation.target(), file.dynamic_symbol_table()) {
                (RelocationTarget::Symbol(index), Some(symbols)) => {
                    let value = IMPORTS + 16 * index.0 as u64;
                    binary.imports.insert(value, symbols.symbol_by_index(index)?.name()?.into());
                    value
                }
                _ => relocation.addend() as u64,
            };
            let mut slots = binary.segments.iter_mut().filter_map(|segment| {
                segment
                    .bytes
                    .get_mut(address.checked_sub(segment.start)? as usize..)?
                    .first_chunk_mut()
            });
            if let Some(slot) = slots.next() {
                *slot = value.to_le_bytes();
            }
        }
        Ok(binary)
    }

    /// The instruction set that its header names.
    pub fn architecture(&self) -> Architecture {
        self.architecture.unwrap_or(Architecture::Unknown)
    }

    /// Every function.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The one function of this name.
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

    /// The function that an address is in.
    fn function_at(&self, address: u64) -> Option<&Function> {
        self.functions.iter().find(|function| (function.start..function.end).contains(&address))
    }

    pub(crate) fn locate(&self, address: u64) -> String {
        self.function_at(address).map_or(format!("{address:#x}"), |function| {
            format!("{}+{:#x}", function.name, address - function.start)
        })
    }

    /// Whether these bytes may differ from the file's by the time that code runs. A cache of CPU
    /// detection is let through, and starts empty.
    pub(crate) fn is_variable(&self, bytes: Range<u64>) -> bool {
        self.variables.iter().any(|section| section.start < bytes.end && bytes.start < section.end)
            && !bytes.into_iter().all(|address| self.caches.contains(&address))
    }

    pub(crate) fn import_at(&self, address: u64) -> Option<&str> {
        self.imports.get(&address).map(String::as_str)
    }

    /// The segment that holds `address`, and its bytes from there on.
    pub(crate) fn at(&self, address: u64) -> Option<(&Segment, &[u8])> {
        self.segments.iter().find_map(|segment| {
            let bytes = segment.bytes.get(address.checked_sub(segment.start)? as usize..)?;
            (!bytes.is_empty()).then_some((segment, bytes))
        })
    }

    pub(crate) fn code_at(&self, address: u64) -> Result<&[u8]> {
        let code = self.at(address).filter(|(segment, _)| segment.executable);
        code.map(|(_, bytes)| bytes).ok_or_else(|| miette!("there is no code at {address:#x}"))
    }
}

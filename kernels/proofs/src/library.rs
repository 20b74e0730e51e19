//! Reads the symbols of a linked program, or of each object file in a Rust library.

use std::path::Path;

use keyshare_prover::machine::Architecture;
use miette::{IntoDiagnostic, Result, WrapErr, bail, ensure};
use object::read::archive::ArchiveFile;
use object::{
    BinaryFormat, FileKind, Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget,
    SectionKind, SymbolKind,
};

/// The prefix of the symbols to read. It covers the whole crate, since a routine may read a
/// constant from any module of the kernels.
const KERNELS: &str = "keyshare_kernels::";

/// The kernels' functions and constants in one program or library file.
#[derive(Clone)]
pub(crate) struct Library {
    pub(crate) architecture: Architecture,
    pub(crate) symbols: Vec<Symbol>,
}

/// A function or a constant of the kernels, with its bytes and relocations.
#[derive(Clone)]
pub(crate) struct Symbol {
    /// The symbol's demangled name, without the hash suffix.
    pub(crate) name: String,
    pub(crate) is_code: bool,
    pub(crate) address: u64,
    /// The symbol's contents. Mach-O and COFF record no symbol sizes, so in those formats the bytes
    /// extend to the next symbol, and may end with padding. A linker may split the section at that
    /// next symbol.
    pub(crate) bytes: Vec<u8>,
    pub(crate) relocations: Vec<Relocation>,
}

/// A place in a symbol's bytes that the linker has yet to fill in.
#[derive(Clone)]
pub(crate) struct Relocation {
    /// The offset in bytes of the relocated field from the start of its symbol.
    pub(crate) offset: usize,
    /// The target symbol, if the linker is to write the 32-bit distance from the end of the field
    /// to that symbol. This is `None` for every other kind of relocation.
    pub(crate) distance_to: Option<String>,
}

impl Library {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).into_diagnostic();
        bytes
            .and_then(|bytes| Self::parse(&bytes))
            .wrap_err_with(|| format!("cannot read {} as a program or a library", path.display()))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let files = object_files(bytes).into_diagnostic()?;
        ensure!(!files.is_empty(), "it holds no object file");
        let symbols = files.iter().map(symbols_of).collect::<object::Result<Vec<_>>>();
        Ok(Self {
            architecture: files[0].architecture(),
            symbols: symbols.into_diagnostic()?.concat(),
        })
    }

    /// Finds the symbol with this demangled name. Fails unless there is exactly one.
    pub(crate) fn symbol(&self, name: &str) -> Result<&Symbol> {
        match Vec::from_iter(self.symbols.iter().filter(|symbol| symbol.name == name))[..] {
            [symbol] => Ok(symbol),
            [] => bail!("there is no symbol {name}"),
            _ => bail!("several symbols are named {name}"),
        }
    }
}

fn object_files(bytes: &[u8]) -> object::Result<Vec<object::File<'_>>> {
    if FileKind::parse(bytes)? != FileKind::Archive {
        return Ok(vec![object::File::parse(bytes)?]);
    }
    let members = ArchiveFile::parse(bytes)?.members().collect::<object::Result<Vec<_>>>()?;
    let objects = members.iter().filter(|member| member.name().ends_with(b".o"));
    objects.map(|member| object::File::parse(member.data(bytes)?)).collect()
}

fn symbols_of(file: &object::File) -> object::Result<Vec<Symbol>> {
    let mut symbols = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section) {
        let name = demangled(&symbol)?;
        let Some(index) = symbol.section_index().filter(|_| name.contains(KERNELS)) else {
            continue;
        };
        let (section, start) = (file.section_by_index(index)?, symbol.address());
        let end = if file.format() == BinaryFormat::Elf {
            start + symbol.size()
        } else {
            let neighbours = file.symbols().filter(|other| other.section_index() == Some(index));
            let later = neighbours.map(|other| other.address()).filter(|&other| other > start);
            later.min().unwrap_or(section.address() + section.size())
        };
        // A variable that starts as zero has no bytes in the file.
        let Some(bytes) = section.data_range(start, end - start)? else { continue };

        let mut relocations = Vec::new();
        for (offset, relocation) in section.relocations() {
            let address = section.address() + offset;
            if (start..end).contains(&address) {
                let offset = (address - start) as usize;
                let distance_to = distance_to(file, &relocation, &bytes[offset..])?;
                relocations.push(Relocation { offset, distance_to });
            }
        }
        let is_code = section.kind() == SectionKind::Text;
        symbols.push(Symbol { name, is_code, address: start, bytes: bytes.into(), relocations });
    }
    Ok(symbols)
}

/// Returns the name of a relocation's target symbol, if the linker is to write just the 32-bit
/// distance from the end of the relocated bytes to that symbol. `field` starts with the relocated
/// bytes, which must be zero, because Mach-O and COFF keep part of the addend in them.
fn distance_to(
    file: &object::File,
    relocation: &object::Relocation,
    field: &[u8],
) -> object::Result<Option<String>> {
    let is_plain_distance = relocation.kind() == RelocationKind::Relative
        && relocation.size() == 32
        && relocation.addend() == -4
        && field.starts_with(&[0; 4]);
    match relocation.target() {
        RelocationTarget::Symbol(index) if is_plain_distance => {
            demangled(&file.symbol_by_index(index)?).map(Some)
        }
        _ => Ok(None),
    }
}

fn demangled(symbol: &object::Symbol) -> object::Result<String> {
    Ok(format!("{:#}", rustc_demangle::demangle(symbol.name()?)))
}

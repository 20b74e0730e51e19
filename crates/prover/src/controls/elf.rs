//! Writes a minimal ELF executable that Linux will run.

use std::ops::Range;

use miette::{IntoDiagnostic, Result};
use object::write::elf::{FileHeader, ProgramHeader, Writer};
use object::{Endianness, elf};

const PAGE: u64 = 4096;

/// Builds a 64-bit little-endian executable whose code and entry point are at `start`, which must
/// be on a page boundary. The pages of `data` are writable and start as zeros.
pub(crate) fn executable(
    machine: elf::Machine,
    start: u64,
    code: &[u8],
    data: Range<u64>,
) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    writer.reserve_program_headers(2);
    let offset = writer.reserve(code.len() as u64, PAGE);

    let header = FileHeader {
        e_type: elf::ET_EXEC,
        e_machine: machine,
        e_entry: start,
        ..Default::default()
    };
    writer.write_file_header(&header).into_diagnostic()?;
    writer.write_align_program_headers();
    let (data_start, length) = (data.start / PAGE * PAGE, code.len() as u64);
    for (p_flags, p_vaddr, p_filesz, p_memsz) in [
        (elf::PF_R | elf::PF_X, start, length, length),
        (elf::PF_R | elf::PF_W, data_start, 0, data.end - data_start),
    ] {
        let (p_type, p_offset, p_paddr, p_align) = (elf::PT_LOAD, offset, p_vaddr, PAGE);
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr,
            p_filesz,
            p_memsz,
            p_align,
        });
    }
    writer.pad_until(offset);
    writer.write(code);
    Ok(file)
}

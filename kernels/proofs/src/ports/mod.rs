//! Checks that the kernels, when built for macOS or Windows, have the same assembly as the proved
//! Linux programs. That needs a check, because each system's assembler has its own dialect.

mod controls;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use keyshare_prover::arm64::Arm64;
use keyshare_prover::machine::{Architecture, Isa};
use keyshare_prover::x86::X86;
use miette::{Result, WrapErr, bail, ensure, miette};

use crate::library::{Library, Symbol};
use crate::{backends, coverage};

/// Compares each of the `libraries` with whichever of the Linux `programs` has the same instruction
/// set.
pub(crate) fn check(programs: &[PathBuf], libraries: &[PathBuf]) -> Result<()> {
    let programs = programs.iter().map(|path| Library::read(path)).collect::<Result<Vec<_>>>()?;
    for path in libraries {
        let verdict = check_one(&programs, path).wrap_err_with(|| path.display().to_string())?;
        println!("{}\n  {verdict}", path.display());
    }
    Ok(())
}

fn check_one(programs: &[Library], path: &Path) -> Result<String> {
    let port = Library::read(path)?;
    let proved = programs.iter().find(|program| program.architecture == port.architecture);
    let proved = proved.ok_or_else(|| miette!("no program is for {:?}", port.architecture))?;
    let routines = match port.architecture {
        Architecture::X86_64 => backends::symbols(&backends::x86_64()),
        Architecture::Aarch64 => backends::symbols(&backends::arm64()),
        other => bail!("it is for {other:?}, and not x86-64 or Arm64"),
    };
    let comparison = Comparison { proved, routines };
    comparison.check(&port)?;
    let rejected = controls::are_rejected(&comparison, &port)?;

    let routines = comparison.routines.iter().flat_map(|name| port.symbol(name));
    let relocations: usize = routines.map(|routine| routine.relocations.len()).sum();
    let x18 = if port.architecture == Architecture::Aarch64 { ", and none names x18" } else { "" };
    Ok(format!(
        "{} routines have the Linux bytes, with {relocations} relocations{x18}; \
         {rejected} broken controls were rejected",
        comparison.routines.len()
    ))
}

struct Comparison<'a> {
    proved: &'a Library,
    /// The symbol names of the routines that must be the same in every system's build as in the
    /// Linux one. These are all the routines that the proofs cover.
    routines: BTreeSet<String>,
}

impl Comparison<'_> {
    fn check(&self, port: &Library) -> Result<()> {
        for name in &self.routines {
            self.check_routine(name, port).wrap_err_with(|| format!("in {name}"))?;
        }
        coverage::library_has_only(port, &self.routines)
    }

    /// Checks that the routine `name` in `port`, a build for macOS or Windows, has the same bytes
    /// as the proved Linux routine once its relocations are filled in. Padding after the routine is
    /// ignored, because the proof shows that a routine executes only its own bytes.
    fn check_routine(&self, name: &str, port: &Library) -> Result<()> {
        let (proved, ported) = (self.proved.symbol(name)?, port.symbol(name)?);
        let mut linked = same_length(ported, proved)?.to_vec();
        if port.architecture == Architecture::Aarch64 {
            never_names_x18(&linked)?;
        }

        check_relocations_are_addresses(port.architecture, &linked, ported)?;

        // Each relocation is filled in as if the two symbols were where the Linux program has them.
        for relocation in &ported.relocations {
            let (offset, end) = (relocation.offset, relocation.offset + 4);
            let (Some(target), Some(field)) =
                (&relocation.distance_to, linked.get_mut(offset..end))
            else {
                bail!("the relocation at {offset:#x} is not the distance to a constant");
            };
            let (constant, ported_constant) = (self.proved.symbol(target)?, port.symbol(target)?);
            ensure!(
                same_length(ported_constant, constant)? == constant.bytes
                    && ported_constant.relocations.is_empty(),
                "the constant {target} differs"
            );
            let distance = constant.address.wrapping_sub(proved.address + end as u64);
            field.copy_from_slice(&(distance as u32).to_le_bytes());
        }

        match linked.iter().zip(&proved.bytes).position(|(ours, theirs)| ours != theirs) {
            Some(offset) => bail!(
                help = "look for an expression that this system's assembler reads differently",
                "the byte at {offset:#x} differs from the proved one"
            ),
            None => Ok(()),
        }
    }
}

/// Checks that the linker fills in the displacement of each RIP-relative `lea` in a routine, and no
/// other bytes. The proofs treat those displacements as unknown, but would wrongly treat any other
/// relocated bytes as constants.
fn check_relocations_are_addresses(
    architecture: Architecture,
    code: &[u8],
    routine: &Symbol,
) -> Result<()> {
    let (mut distances, mut end) = (BTreeSet::new(), 0);
    while architecture == Architecture::X86_64 && end < code.len() {
        let (instruction, length) = X86::decode(&code[end..], end as u64)?;
        end += length;
        if instruction.is_ip_rel_memory_operand() {
            ensure!(
                instruction.to_string().starts_with("lea "),
                "`{instruction}` names a constant, and is not `lea`"
            );
            distances.insert(end - 4);
        }
    }
    let relocated =
        BTreeSet::from_iter(routine.relocations.iter().map(|relocation| relocation.offset));
    match distances.symmetric_difference(&relocated).next() {
        Some(offset) => {
            bail!("the bytes at {offset:#x} are not the distance to a constant that `lea` names")
        }
        None => Ok(()),
    }
}

fn same_length<'a>(ported: &'a Symbol, proved: &Symbol) -> Result<&'a [u8]> {
    ensure!(!proved.bytes.is_empty(), "the Linux program gives {} no size", proved.name);
    let bytes = ported.bytes.get(..proved.bytes.len());
    bytes.ok_or_else(|| {
        miette!("{} is cut short, perhaps by a label that is not local", ported.name)
    })
}

/// Checks that no Arm64 instruction in `code` uses x18. The proofs of the Linux build allow that
/// register, but Apple's systems may clear it at any moment, and Windows keeps a pointer to the
/// thread's data there.
fn never_names_x18(code: &[u8]) -> Result<()> {
    for offset in (0..code.len()).step_by(4) {
        let text = Arm64::decode(&code[offset..], offset as u64)?.0.to_string();
        let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
        ensure!(!words.any(|word| word == "x18" || word == "w18"), "`{text}` names x18");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::never_names_x18;

    #[test]
    fn x18_is_found_in_every_place_that_a_register_can_have() {
        let names_x18 = |word: u32| never_names_x18(&word.to_le_bytes()).is_err();
        let uses = [
            (0xaa00_03f2, "mov x18, x0"),
            (0x2a12_03e0, "mov w0, w18"),
            (0xf940_0240, "ldr x0, [x18]"),
            (0xf872_6820, "ldr x0, [x1, x18]"),
            (0xa900_4be0, "stp x0, x18, [sp]"),
            (0x9b02_4820, "madd x0, x1, x2, x18"),
            (0x4e08_0e40, "dup v0.2d, x18"),
        ];
        for (word, text) in uses {
            assert!(names_x18(word), "{text}");
        }
        let others = [(0x4e08_0c52, "dup v18.2d, x2"), (0x9100_6000, "add x0, x0, #0x18")];
        for (word, text) in others {
            assert!(!names_x18(word), "{text}");
        }
    }
}

//! Tests the check that a macOS or Windows build has the same assembly as the proved Linux build.
//! It damages a library that has passed, in one way at a time, to show that the check can fail.

use keyshare_prover::machine::Architecture;
use miette::{Result, ensure, miette};

use super::Comparison;
use crate::library::{Library, Relocation, Symbol};

/// Damages copies of `port`, a build of the kernels for macOS or Windows, each in one way. Checks
/// that `comparison` rejects each copy with the expected message, and returns how many there were.
pub(super) fn are_rejected(comparison: &Comparison, port: &Library) -> Result<usize> {
    let mut count = 0;
    let mut rejects = |comparison: &Comparison, broken: Library, reason: &str| {
        count += 1;
        let error = comparison.check(&broken).err().map(|error| format!("{error:#}"));
        ensure!(
            error.as_ref().is_some_and(|error| error.contains(reason)),
            "a broken control should have failed with {reason:?}, and gave {error:?}"
        );
        Ok(())
    };

    for name in &comparison.routines {
        // The last instruction is a return. The flipped bit changes its register on Arm64, and
        // makes it a far return on x86-64.
        let (place, flip) = match port.architecture {
            Architecture::Aarch64 => (comparison.proved.symbol(name)?.bytes.len() - 4, 0x20),
            _ => (comparison.proved.symbol(name)?.bytes.len() - 1, 0x08),
        };
        let flipped = changed(port, name, |routine| routine.bytes[place] ^= flip);
        rejects(comparison, flipped, "differs from the proved one")?;
    }

    let name = comparison.routines.first().ok_or_else(|| miette!("there is no routine"))?;
    rejects(comparison, changed(port, name, |routine| routine.name.clear()), "no symbol")?;
    let cut_short = changed(port, name, |routine| routine.bytes.truncate(4));
    rejects(comparison, cut_short, "is cut short, perhaps by a label")?;
    let stray = |routine: &mut Symbol| {
        routine.relocations.push(Relocation { offset: 0, distance_to: None });
    };
    rejects(comparison, changed(port, name, stray), "the bytes at 0x0 are not the distance")?;
    let mut with_another = port.clone();
    with_another.symbols.push(Symbol { name: format!("{name}_2"), ..port.symbol(name)?.clone() });
    rejects(comparison, with_another, "has no contract")?;

    if port.architecture == Architecture::Aarch64 {
        // Both sides are changed alike, so that only the search for x18 can object.
        const MOV_X18_X0: [u8; 4] = 0xaa00_03f2_u32.to_le_bytes();
        let [proved, broken] = [comparison.proved, port].map(|library| {
            changed(library, name, |routine| routine.bytes[..4].copy_from_slice(&MOV_X18_X0))
        });
        let routines = comparison.routines.clone();
        rejects(&Comparison { proved: &proved, routines }, broken, "names x18")?;
    } else {
        let (user, constant) = first_use_of_a_constant(comparison, port)?;
        let differs = format!("the constant {constant} differs");
        let other_value = changed(port, constant, |constant| constant.bytes[0] ^= 1);
        rejects(comparison, other_value, &differs)?;
        rejects(comparison, changed(port, constant, stray), &differs)?;

        // The relocated field ends a `lea`, and follows its REX prefix, opcode and ModRM byte.
        let field = port.symbol(user)?.relocations[0].offset;
        let other_kind = changed(port, user, |routine| routine.relocations[0].distance_to = None);
        rejects(comparison, other_kind, &format!("the relocation at {field:#x} is not"))?;
        const MOV_FROM_MEMORY: u8 = 0x8b;
        let load = changed(port, user, |routine| routine.bytes[field - 2] = MOV_FROM_MEMORY);
        rejects(comparison, load, "names a constant, and is not `lea`")?;
        let unlinked = changed(port, user, |routine| routine.relocations.clear());
        rejects(comparison, unlinked, "that `lea` names")?;
        // Both sides are changed alike, with `mov eax, distance` in place of the `lea`.
        let [proved, broken] = [comparison.proved, port].map(|library| {
            changed(library, user, |routine| {
                routine.bytes[field - 3..field].copy_from_slice(&[0x90, 0x90, 0xb8])
            })
        });
        let routines = comparison.routines.clone();
        rejects(&Comparison { proved: &proved, routines }, broken, "that `lea` names")?;
    }
    Ok(count)
}

fn changed(library: &Library, name: &str, change: impl FnMut(&mut Symbol)) -> Library {
    let mut library = library.clone();
    library.symbols.iter_mut().filter(|symbol| symbol.name == name).for_each(change);
    library
}

/// Finds a routine that reads a constant, and returns the routine's name and the constant's name.
fn first_use_of_a_constant<'a>(
    comparison: &Comparison,
    port: &'a Library,
) -> Result<(&'a str, &'a str)> {
    let mut routines = comparison.routines.iter().flat_map(|name| port.symbol(name));
    routines
        .find_map(|routine| {
            Some((&*routine.name, routine.relocations.first()?.distance_to.as_deref()?))
        })
        .ok_or_else(|| miette!("no routine reads a constant"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTINE: &str = "keyshare_kernels::backend::x86_64::routines::address";
    const CONSTANT: &str = "keyshare_kernels::CONSTANT";

    /// Builds a library with the routine `lea rax, [rip + distance]; ret`, and a constant that is
    /// 9 bytes past the end of the `lea`.
    fn library(distance: u8, relocations: Vec<Relocation>) -> Library {
        let bytes = vec![0x48, 0x8d, 0x05, distance, 0, 0, 0, 0xc3];
        let routine =
            Symbol { name: ROUTINE.into(), is_code: true, address: 0, bytes, relocations };
        let constant = Symbol {
            name: CONSTANT.into(),
            is_code: false,
            address: 16,
            bytes: vec![7; 4],
            relocations: Vec::new(),
        };
        Library { architecture: Architecture::X86_64, symbols: vec![routine, constant] }
    }

    #[test]
    fn each_x86_control_is_rejected_by_its_own_check() {
        let proved = library(9, Vec::new());
        let port = library(0, vec![Relocation { offset: 3, distance_to: Some(CONSTANT.into()) }]);
        let comparison = Comparison { proved: &proved, routines: [ROUTINE.to_owned()].into() };
        comparison.check(&port).unwrap();
        assert_eq!(are_rejected(&comparison, &port).unwrap(), 11);
    }
}

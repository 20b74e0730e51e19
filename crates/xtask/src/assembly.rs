//! `cargo xtask assembly` prints an assembly routine of the kernels with every macro expanded.
//!
//! The prover knows which routines each backend uses. The listing is GNU objdump's disassembly of
//! keyshare-subject, a small program that links every routine.

use std::io;

use crate::run::{cargo, command, executable, failed, quiet_stdout_of, stdout_of};
use crate::{Outcome, prove, tools, transcript};

/// Prints the routine, or the names of all the backend's routines if `routine` is `None`.
pub(crate) fn run(backend: &str, routine: Option<&str>) -> Outcome {
    let symbols = symbols_of(backend)?;
    let text = match routine {
        Some(routine) => disassemble(backend, find(&symbols, routine)?)?,
        None => names(&symbols).join("\n"),
    };
    // Unlike `println!`, this does not panic when the output is piped to `head`.
    transcript::line(io::stdout(), &text);
    Ok(())
}

/// Asks the prover for the symbols of the backend's routines, and returns one symbol on each line.
fn symbols_of(backend: &str) -> Outcome<String> {
    let build = cargo("build --locked --package keyshare-proofs --bin keyshare-proofs");
    quiet_stdout_of(command(executable(build)?).arg(format!("--routines={backend}")))
}

/// Returns a routine's name, which is the last segment of its symbol.
fn name(symbol: &str) -> &str {
    symbol.rsplit_once("::").map_or(symbol, |(_, name)| name)
}

fn names(symbols: &str) -> Vec<&str> {
    let mut names = Vec::from_iter(symbols.lines().map(name));
    names.sort_unstable();
    names
}

fn find<'a>(symbols: &'a str, routine: &str) -> Outcome<&'a str> {
    symbols.lines().find(|symbol| name(symbol) == routine).ok_or_else(|| {
        let names = names(symbols).join(", ");
        failed(format!("this backend has no routine {routine:?}; its routines are {names}"))
    })
}

fn disassemble(backend: &str, symbol: &str) -> Outcome<String> {
    tools::x86_64_linux_host()?;
    let (program, syntax, subject) = if backend.starts_with("arm64") {
        ("aarch64-linux-gnu-objdump", None, prove::arm64_subject()?)
    } else {
        // A routine has the same bytes in every profile, and the debug build is the quickest.
        let build = cargo("build --locked --package keyshare-subject");
        ("objdump", Some("-Mintel"), executable(build)?)
    };
    let mut objdump = command(program);
    objdump.args(["--demangle", "--no-show-raw-insn", &format!("--disassemble={symbol}")]);
    let dump = stdout_of(objdump.args(syntax).arg(subject))
        .map_err(|_| failed(format!("could not run {program}, which is part of GNU binutils")))?;
    listing(&dump, symbol).ok_or_else(|| failed(format!("{program} did not find {symbol}")))
}

/// Extracts the instructions from objdump's output, under a line that names the routine. Addresses
/// and jump targets become offsets in the routine. Returns `None` if `dump` has no instruction.
fn listing(dump: &str, symbol: &str) -> Option<String> {
    let instructions = Vec::from_iter(dump.lines().filter_map(|line| {
        let (address, text) = line.split_once(":\t")?;
        Some((u64::from_str_radix(address.trim(), 16).ok()?, text))
    }));
    let (start, _) = instructions.first()?;
    let lines = instructions.iter().map(|(address, text)| {
        format!("\n{:#8x}:  {}", address - start, without_address(text, symbol))
    });
    Some(format!("{symbol}:{}", String::from_iter(lines)))
}

/// Tidies the spacing of an instruction, and replaces objdump's `ADDRESS <TARGET>` with the target
/// alone. A target inside the routine `symbol` is given as an offset.
fn without_address(instruction: &str, symbol: &str) -> String {
    let mut words = Vec::from_iter(instruction.split_whitespace());
    if let Some(at) = words.iter().skip(1).position(|word| word.starts_with('<')) {
        let target = words.remove(at + 1).trim_matches(['<', '>']);
        words[at] = match target.strip_prefix(symbol) {
            Some("") => "0x0",
            rest => rest.and_then(|rest| rest.strip_prefix('+')).unwrap_or(target),
        };
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routine_is_found_by_its_whole_name_and_an_unknown_name_lists_the_others() {
        let symbols = "adx::routines::scalar_mul\nadx::routines::mul\n";
        assert_eq!(find(symbols, "mul"), Ok("adx::routines::mul"));
        let why = "this backend has no routine \"ul\"; its routines are mul, scalar_mul";
        assert_eq!(find(symbols, "ul"), Err(failed(why)));
    }

    #[test]
    fn listing_has_offsets_in_place_of_addresses() {
        let dump = "subject:     file format elf64-x86-64\n\n\
                    0000000000004f00 <k::ntt>:\n    \
                    4f00:\tlea    rax,[rip+0x100]        # 5007 <k::FORWARD>\n    \
                    4f07:\tjne    4f00 <k::ntt>\n    \
                    4f10:\ttbz\tw0, #0, 4f14 <k::ntt+0x14>\n    \
                    4f14:\tret\n";
        let expected = [
            "k::ntt:",
            "     0x0:  lea rax,[rip+0x100] # k::FORWARD",
            "     0x7:  jne 0x0",
            "    0x10:  tbz w0, #0, 0x14",
            "    0x14:  ret",
        ];
        assert_eq!(listing(dump, "k::ntt"), Some(expected.join("\n")));
        assert_eq!(listing("Disassembly of section .text:\n", "k::ntt"), None);
    }
}

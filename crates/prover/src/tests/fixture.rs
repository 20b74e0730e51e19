//! Builds the small programs that the tests give to the prover.

use iced_x86::code_asm::{CodeAssembler, IcedError};
use object::elf::{EM_X86_64, Machine};

use crate::controls::executable;
use crate::machine::{Binary, Function};

/// The address of a program's first instruction.
pub(super) const START: u64 = 0x40_0000;
/// The address of a program's only global variable, which has 8 bytes.
pub(super) const GLOBAL: u64 = 0x80_0000;

pub(super) type Code = fn(&mut CodeAssembler) -> Result<(), IcedError>;

/// Assembles `body` and then a return, for the address `start`.
pub(super) fn assemble(
    start: u64,
    body: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>,
) -> Vec<u8> {
    let mut code = CodeAssembler::new(64).unwrap();
    body(&mut code).and_then(|()| code.ret()).unwrap();
    code.assemble(start).unwrap()
}

pub(super) fn binary(machine: Machine, code: &[u8]) -> Binary {
    Binary::parse(&executable(machine, START, code, GLOBAL..GLOBAL + 8).unwrap()).unwrap()
}

pub(super) fn function(name: &str, start: u64, length: usize) -> Function {
    Function { name: name.into(), start, end: start + length as u64 }
}

/// Builds an x86-64 program whose only function runs `body` and returns.
pub(super) fn x86_program(
    name: &str,
    body: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>,
) -> (Binary, Function) {
    let code = assemble(START, body);
    (binary(EM_X86_64, &code), function(name, START, code.len()))
}

/// Returns "proved" or the error message.
pub(super) fn verdict<T>(outcome: miette::Result<T>) -> String {
    outcome.map_or_else(|error| format!("{error:#}"), |_| "proved".into())
}

//! Tests with routines whose machine code would behave differently on another CPU, such as AMD's
//! rather than Intel's, or when linked into another program.

use object::elf::{EM_AARCH64, EM_X86_64, Machine};

use super::fixture::{self, START};
use crate::arm64::Arm64;
use crate::machine::{Isa, Program};
use crate::verify::{self, Contract};
use crate::x86::X86;

const RET: u8 = 0xc3;

/// Builds a program from the bytes of `routine` and then those of `neighbour`. Tries to prove that
/// `routine` meets a specification with no arguments and no pre- or postconditions. Returns
/// "proved" or the error message.
fn verdict<I: Isa>(machine: Machine, routine: &[u8], neighbour: &[u8]) -> String {
    let binary = fixture::binary(machine, &[routine, neighbour].concat());
    let function = fixture::function("idle", START, routine.len());
    let program = Program::<I>::new(&binary);
    fixture::verdict(verify::prove(&program, &function, &Contract::of("idle"), |_| Ok(())))
}

#[test]
fn x86_routine_must_mean_the_same_on_every_cpu_and_in_every_program() {
    let cases: [(&[u8], &str); 5] = [
        (&[0x90, RET], "proved"),
        // With the prefix 0x66, AMD reads a jump offset of two bytes and Intel reads four.
        (&[0x31, 0xc0, 0x66, 0x0f, 0x80, 0, 0, 0x90, 0x90, RET], "Intel and AMD"),
        // The last jump takes its offset from the first byte of the next function.
        (&[0xeb, 0x01, RET, 0xeb], "cut short"),
        // The routine jumps into the immediate of a MOV.
        (&[0xeb, 0x01, 0xb0, RET], "not one of its own instructions"),
        // The routine computes the address of its own RET from the next function's address.
        (&[0x48, 0x8d, 0x05, 6, 0, 0, 0, 0x48, 0xff, 0xc8, 0xff, 0xe0, RET], "no constant"),
    ];
    for (routine, expected) in cases {
        let outcome = verdict::<X86>(EM_X86_64, routine, &[0xfd]);
        assert!(outcome.contains(expected), "{outcome}, and not {expected}");
    }
}

#[test]
fn arm64_routine_may_have_no_reserved_encoding_and_no_page_address() {
    let cases = [
        (0x8b29_1129, "proved"),             // add x9, x9, w9, uxtb #4
        (0x8b29_1529, "not an encoding"),    // the same with a shift of 5
        (0x8bc9_0529, "not an encoding"),    // add x9, x9, x9, ror #1
        (0x1180_0129, "not an encoding"),    // add w9, w9, #0 with a reserved shift
        (0x9000_0009, "where it is linked"), // adrp x9, here
    ];
    for (word, expected) in cases {
        let routine = [word, 0xd65f_03c0].map(u32::to_le_bytes).concat();
        let outcome = verdict::<Arm64>(EM_AARCH64, &routine, &[]);
        assert!(outcome.contains(expected), "{outcome}, and not {expected}");
    }
}

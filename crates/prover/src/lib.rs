//! Proves machine code correct and constant time, by symbolic execution of the bytes of a linked
//! binary. A bug in a trusted module could let a false claim pass, and a bug elsewhere could not.
//!
//! | Module | Job | Trusted |
//! |---|---|---|
//! | [`logic`] | claims about integers, and the check of a proof certificate | yes |
//! | [`machine`], [`x86`], [`arm64`] | what instructions do | yes, and tested against a CPU |
//! | [`verify`] | the proof obligations for routines, callers and operations on secrets | yes |
//! | [`hol`] | prints pre- and postconditions for HOL Light | yes |
//! | [`search`] | finds proof certificates | no |
//! | [`controls`] | injects faults that proofs must reject; tests the instruction model | no |
//!
//! To add an instruction set, implement [`machine::Isa`] and [`controls::Testable`].

#![forbid(unsafe_code)]

pub mod arm64;
pub mod controls;
pub mod hol;
pub mod logic;
pub mod machine;
pub mod search;
pub mod verify;
pub mod x86;

#[cfg(test)]
mod tests;

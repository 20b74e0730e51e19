//! Proves machine code correct and constant time, from the bytes of a linked binary.
//!
//! | Module | Job | Trusted |
//! |---|---|---|
//! | [`logic`] | claims about integers, and the check of a certificate | yes |
//! | [`machine`], [`x86`], [`arm64`] | what instructions do | yes, and tested against a CPU |
//! | [`verify`] | what must be shown of a routine, of its caller, and of an operation on secrets | yes |
//! | [`search`] | finds certificates | no |
//! | [`controls`] | mutants, and the test of the model | no |
//!
//! Another instruction set is an implementation of [`machine::Isa`], and of [`controls::Testable`].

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

//! Utilities that all parts of the `keyshare` command share, and that have nothing to do with TLS:
//! reading files, parsing CSV, formatting numbers and escaping text.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

mod errors;
mod machine;
mod names;
mod numbers;
mod rows;
mod text;

pub use errors::help_of;
pub use machine::cpu_name;
pub use names::{by_name, is_invisible, printable};
pub use numbers::{milliseconds, thousands};
pub use rows::{DELIMITERS, Row, rows};
pub use text::{decode, read_bytes, read_long_text, read_text};

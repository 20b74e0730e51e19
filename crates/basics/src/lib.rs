//! What all parts of the `keyshare` command share, and that has nothing to do with TLS.
//!
//! This crate is a part of that command and has no stable interface of its own.

#![forbid(unsafe_code)]

mod figures;
mod machine;
mod names;
mod rows;
mod text;

pub use figures::{milliseconds, thousands};
pub use machine::cpu_name;
pub use names::{by_name, is_unseen, printable};
pub use rows::{DELIMITERS, Row, rows};
pub use text::{decode, read_bytes, read_long_text, read_text};

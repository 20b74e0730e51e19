//! How fast the provider is on this CPU, beside aws-lc-rs.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

pub mod workloads;

mod comparison;
mod handshake;
mod machine;
mod timing;

pub use comparison::{BackendSpeeds, Comparison, OperationSpeed, compare};
pub use keyshare_kernels::Backend;
pub use machine::{backend_named, cpu_name};
pub use timing::{Fallible, Timed, Times, interleave, time};

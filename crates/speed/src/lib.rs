//! Measures how fast Keyshare's rustls provider is on this CPU, compared with aws-lc-rs.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

pub mod workloads;

mod certificate;
mod comparison;
mod exchange;
mod handshake;
mod leakage;
mod machine;
mod timing;

pub use comparison::{BackendSpeeds, Comparison, OperationSpeed, compare, compare_with};
pub use keyshare_kernels::Backend;
pub use keyshare_provider::MlKem;
pub use leakage::Leakage;
pub use machine::{backend_named, ml_kem_named};
pub use timing::{Fallible, Timed, Times, interleave, interleave_groups, time};

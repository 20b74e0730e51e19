//! Certificates: making chains, and loading them from PEM.

mod files;
mod issue;
mod key;
mod load;

pub use issue::{ChainSpec, Issued, MAX_CHAIN_BYTES, Name};
pub use key::Algorithm;
pub use load::{Identity, Roots};

//! Certificates: making chains, and loading them from PEM.

mod files;
mod issue;
mod key;
mod load;
mod temporary;

pub use issue::*;
pub use key::Algorithm;
pub use load::{Identity, Roots};
pub use temporary::TemporaryCa;

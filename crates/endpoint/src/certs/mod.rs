//! Certificates: making chains, and loading them from PEM.

mod check;
mod facts;
mod files;
mod issue;
mod key;
mod load;
mod pem;
mod shape;
mod temporary;

pub use facts::CertificateFacts;
pub(crate) use facts::date;
pub use issue::*;
pub use key::{Algorithm, Levels};
pub use load::{Identity, Roots, read_certificates};
pub use shape::Shape;
pub use temporary::TemporaryCa;

//! Reads certificates from files, issues and verifies chains, and makes stand-ins: copies of a
//! user's chain with new keys, for measurements.

mod algorithm;
mod check;
mod der;
mod facts;
mod files;
mod flaw;
mod formats;
mod issue;
mod key;
mod limits;
mod load;
mod pem;
mod pinned;
mod pkcs7;
mod roots;
mod shape;
mod sized;
mod stand_in;
mod subject;
mod temporary;
mod trust_store;
mod usage;
mod verifier;

pub use algorithm::{Algorithm, Levels};
pub(crate) use check::ISSUE_VERSION_3;
pub use facts::CertificateFacts;
pub(crate) use facts::{date, signature_name};
pub(crate) use flaw::{Flaw, RSA_BITS};
pub use issue::*;
pub use key::Keys;
pub use limits::MAX_CHAIN_BYTES;
pub(crate) use limits::{SHORTEN, chain_bytes};
pub use load::Identity;
pub use roots::Roots;
pub use shape::Shape;
pub(crate) use stand_in::ROOT_NAME;
pub use stand_in::{MerkleForm, Migration, Scts};
pub use temporary::TemporaryCa;
pub use trust_store::TrustStore;
pub use usage::{Name, Role};
pub(crate) use verifier::Verifier;

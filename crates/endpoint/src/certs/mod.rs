//! Certificates: reading them from files, making chains, and making stand-ins for a user's chain.

mod algorithm;
mod check;
mod der;
mod facts;
mod files;
mod formats;
mod issue;
mod key;
mod limits;
mod load;
mod pem;
mod pkcs7;
mod roots;
mod shape;
mod sized;
mod stand_in;
mod subject;
mod temporary;
mod trust_store;

pub use algorithm::{Algorithm, Levels};
pub use facts::CertificateFacts;
pub(crate) use facts::date;
pub use issue::*;
pub use key::Keys;
pub use limits::MAX_CHAIN_BYTES;
pub use load::Identity;
pub use roots::Roots;
pub use shape::Shape;
pub(crate) use stand_in::ROOT_NAME;
pub use stand_in::{MerkleForm, Migration, Scts};
pub use temporary::TemporaryCa;
pub use trust_store::TrustStore;

//! A TLS variant, as results state it.

use keyshare_endpoint::Provider;
use serde::{Deserialize, Serialize};

/// One `[[tls]]` entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariantRecord {
    /// The user's text.
    pub name: String,
    /// The key exchange.
    pub group: String,
    /// Whose cryptography ran at both ends.
    #[serde(default = "our_provider")]
    pub provider: String,
    /// Of the leaf's key, and of the others unless `mixed_algorithms` is there.
    pub algorithm: String,
    /// The size that was asked for, if one was.
    pub padded_to_bytes: Option<u64>,
    /// The size that the chain has.
    pub chain_bytes: u64,
    /// Whatever else sets it apart.
    #[serde(flatten)]
    pub features: Features,
}

/// How a variant departs from a full handshake with our server on a plain chain. Each sample
/// repeats these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Features {
    /// Of each key from the leaf's to the root's, if they are not all the same.
    pub mixed_algorithms: Option<Vec<String>>,
    /// The SHA-256 of the chain that this one stands in for.
    pub stand_in: Option<String>,
    /// What in the chain is only random bytes of the right size: `migrated-scts`,
    /// `mtc-landmark`, `mtc-standalone`, or else `sized-scheme`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub padding: Option<String>,
    /// Whether the server leaves out the intermediates.
    pub leaf_only: bool,
    /// Of the client's chain, if it has one.
    pub client_algorithm: Option<String>,
    /// The size that was asked for that chain.
    pub client_padded_to_bytes: Option<u64>,
    /// The same as `mixed_algorithms`, for the client's chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_mixed_algorithms: Option<Vec<String>>,
    /// The same as `stand_in`, for the client's chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_stand_in: Option<String>,
    /// The same as `padding`, for the client's chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_padding: Option<String>,
    /// The size to which the ClientHello is padded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_hello_bytes: Option<u64>,
    /// Whether the client resumes a session.
    pub resumption: bool,
    /// Whether the client's first key share is of no use to the server.
    pub retry: bool,
    /// The algorithm that the client offers for compressing certificates.
    pub compression: Option<String>,
    /// The ML-KEM library that was asked for. Without it, each set-up ran its own default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ml_kem: Option<String>,
    /// Whether a signature scheme in either chain exists only as sizes, and computes nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sized_scheme: bool,
    /// The sizes of the client's and the server's key share, if the group exists only as those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_bytes: Option<[u64; 2]>,
    /// How a QUIC server learns early that the client's address is real: `token` or `retry`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address_validation: Option<String>,
    /// The server's command, if it is not ours.
    pub command: Option<Vec<String>>,
}

/// What held in files that lack the field.
fn our_provider() -> String {
    Provider::Keyshare.name().into()
}

//! One TLS configuration ("variant") of a scenario, in the form in which results store it.

use keyshare_endpoint::{AddressValidation, Provider, Shape};
use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::variant::Variant;

/// The settings of one TLS configuration ("variant"), from a `[[tls]]` table of the scenario.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariantRecord {
    /// The name that the user gave the TLS configuration, which may be any printable text.
    pub name: String,
    /// The name of the key exchange group.
    pub group: String,
    /// The name of the cryptography provider that ran at both ends.
    #[serde(default = "our_provider")]
    pub provider: String,
    /// The algorithm of the leaf certificate's key. The other keys of the chain use the same
    /// algorithm unless `features.mixed_algorithms` is set.
    pub algorithm: String,
    /// The size in bytes to which the scenario asked for the server's chain to be padded, if it
    /// did.
    pub padded_to_bytes: Option<u64>,
    /// The actual size of the server's certificate chain, in bytes.
    pub chain_bytes: u64,
    /// The TLS configuration's optional settings, such as resumption or a client certificate.
    #[serde(flatten)]
    pub features: Features,
}

/// The optional settings of a TLS configuration, such as resumption or a client certificate. The
/// default is a full handshake with the built-in server and an ordinary chain. Each line of
/// `samples.jsonl` repeats these fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Features {
    /// The algorithm of each key in the server's chain, from the leaf to the root. The value is
    /// `None` if all the keys use the same algorithm.
    pub mixed_algorithms: Option<Vec<String>>,
    /// The SHA-256 hash of the user's real chain, if the server presents a generated imitation of
    /// that chain.
    pub stand_in: Option<String>,
    /// A label for the part of the server's chain that is imitated by random bytes of the right
    /// size. It is `mtc-landmark` or `mtc-standalone` for a Merkle Tree Certificate's proof,
    /// `migrated-scts` for the SCT signatures, or else `sized-scheme` for keys and signatures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub padding: Option<String>,
    /// Whether the server sends only its leaf certificate, without the intermediates.
    pub leaf_only: bool,
    /// The algorithm of the client certificate's key, or `None` if the client has no certificate.
    pub client_algorithm: Option<String>,
    /// The size in bytes to which the scenario asked for the client's chain to be padded, if it
    /// did.
    pub client_padded_to_bytes: Option<u64>,
    /// The algorithm of each key in the client's chain, from the leaf to the root, if the
    /// algorithms are not all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_mixed_algorithms: Option<Vec<String>>,
    /// The SHA-256 hash of the user's real client chain, if the client presents a generated
    /// imitation of that chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_stand_in: Option<String>,
    /// A label for the part of the client's chain that is imitated by random bytes of the right
    /// size, such as `sized-scheme` for keys and signatures. The field `padding` lists all the
    /// labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_padding: Option<String>,
    /// The size in bytes to which the ClientHello is padded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_hello_bytes: Option<u64>,
    /// Whether the client resumes a session.
    pub resumption: bool,
    /// Whether the client's first key share is for the wrong group, which forces a
    /// HelloRetryRequest.
    pub retry: bool,
    /// The certificate compression algorithm that the client offers, or `None` if it offers none.
    pub compression: Option<String>,
    /// The ML-KEM library that the scenario chose. If it is `None`, each machine used its default
    /// library.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ml_kem: Option<String>,
    /// Whether the server's or the client's chain uses a size-only signature scheme, whose keys and
    /// signatures are random bytes of the right length.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sized_scheme: bool,
    /// The sizes in bytes of the client's and the server's key shares, if the group is a
    /// placeholder KEM that sends random bytes of those sizes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_bytes: Option<[u64; 2]>,
    /// How a QUIC server validates the client's address, which lifts the amplification limit:
    /// `token` or `retry`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address_validation: Option<String>,
    /// The command line of the external server, or `None` if the built-in server was used.
    pub command: Option<Vec<String>>,
}

impl From<&Variant> for VariantRecord {
    /// Leaves `chain_bytes` at zero, because the certificate chain has not been generated yet.
    fn from(variant: &Variant) -> Self {
        let (server, client) = (&variant.chain, variant.client_chain.as_ref());
        Self {
            name: variant.name.clone(),
            group: variant.tls.group.name().into(),
            provider: variant.tls.provider.name().into(),
            algorithm: server.algorithms().remove(0),
            padded_to_bytes: server.padded_to_bytes(),
            chain_bytes: 0,
            features: Features {
                mixed_algorithms: server.mixed_algorithms(),
                stand_in: server.original().map(Shape::fingerprint),
                padding: server.padding().map(String::from),
                leaf_only: !variant.sends_intermediates,
                client_algorithm: client.map(|chain| chain.algorithms().remove(0)),
                client_padded_to_bytes: client.and_then(Chain::padded_to_bytes),
                client_mixed_algorithms: client.and_then(Chain::mixed_algorithms),
                client_stand_in: client.and_then(Chain::original).map(Shape::fingerprint),
                client_padding: client.and_then(Chain::padding).map(String::from),
                client_hello_bytes: variant.tls.client_hello_bytes,
                resumption: variant.tls.resumption,
                retry: variant.tls.retry,
                compression: variant.tls.compression.then(|| "brotli".into()),
                ml_kem: variant.tls.ml_kem.map(|library| library.name().into()),
                sized_scheme: variant.has_sized_scheme(),
                group_bytes: variant
                    .tls
                    .group
                    .sizes_only()
                    .map(|sizes| sizes.map(|size| size as u64)),
                address_validation: Some(variant.tls.address_validation)
                    .filter(|&way| way != AddressValidation::None)
                    .map(|way| way.name().into()),
                command: variant.server.as_ref().map(|server| server.command.clone()),
            },
        }
    }
}

/// Returns the value of `provider` for older files that lack the field.
fn our_provider() -> String {
    Provider::Keyshare.name().into()
}

//! Describes a *variant*: one of the TLS configurations that a run compares.

use std::path::PathBuf;

use keyshare_endpoint::{AddressValidation, Group, MlKem, Protocol, Provider, Shape};
use serde::{Deserialize, Serialize};

use crate::chain::Chain;

/// One TLS configuration of a scenario, whose certificates have yet to be generated.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variant {
    pub(crate) name: String,
    pub(crate) tls: Tls,
    pub(crate) chain: Chain,
    pub(crate) sends_intermediates: bool,
    pub(crate) client_chain: Option<Chain>,
    pub(crate) server: Option<OtherServer>,
}

/// The handshake settings of one TLS configuration in a scenario, apart from its certificates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tls {
    pub(crate) group: Group,
    pub(crate) provider: Provider,
    /// The ML-KEM library that the scenario chose, if any. A virtual machine that runs samples
    /// checks again that the library can run, because its emulated CPU differs from the host's.
    pub(crate) ml_kem: Option<MlKem>,
    pub(crate) client_hello_bytes: Option<u64>,
    pub(crate) resumption: bool,
    pub(crate) retry: bool,
    /// Whether certificates are compressed with Brotli.
    pub(crate) compression: bool,
    /// How a QUIC server validates the client's address. The setting has no effect over TCP, whose
    /// handshake already proves the address.
    pub(crate) address_validation: AddressValidation,
}

impl Tls {
    pub(crate) fn uses_token(self, protocol: Protocol) -> bool {
        protocol.is_quic() && self.address_validation == AddressValidation::Token
    }

    /// Returns whether the client needs a session ticket or an address token from an earlier
    /// connection.
    pub(crate) fn needs_earlier_connection(self, protocol: Protocol) -> bool {
        self.resumption || self.uses_token(protocol)
    }
}

/// An external program to run in place of the built-in server. The command and the template may
/// contain placeholders such as `{port}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OtherServer {
    pub(crate) command: Vec<String>,
    /// The text of the server's configuration file, before its placeholders are filled in.
    pub(crate) template: Option<String>,
    /// The absolute path of the scenario's folder, which replaces the `{here}` placeholder.
    pub(crate) here: PathBuf,
}

impl Variant {
    pub(crate) fn has_sized_scheme(&self) -> bool {
        self.client_chain.iter().chain([&self.chain]).any(Chain::has_sized_scheme)
    }

    /// Returns the user's real certificate chains, if any, that this TLS configuration imitates
    /// with generated certificates.
    pub(crate) fn originals(&self) -> impl Iterator<Item = &Shape> {
        self.client_chain.iter().chain([&self.chain]).filter_map(Chain::original)
    }
}

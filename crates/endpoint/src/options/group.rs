//! The key exchange groups, by name and by size.

use std::str::FromStr;

use keyshare_basics::by_name;
use miette::{Report, Result, ensure};
use rustls::{CommonState, NamedGroup};

use super::sized_kem;

/// A key exchange group that both providers have, or a KEM that exists only as sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group(&'static str, NamedGroup, [usize; 2]);

impl Group {
    /// The hybrid of ML-KEM-768 and X25519 that browsers offer.
    pub const HYBRID: Self = Self("X25519MLKEM768", NamedGroup::X25519MLKEM768, [1216, 1120]);
    /// The classical key exchange that most connections use.
    pub const X25519: Self = Self("X25519", NamedGroup::X25519, [32, 32]);
    pub(crate) const P256: Self = Self("secp256r1", NamedGroup::secp256r1, [65, 65]);
    pub(crate) const P384: Self = Self("secp384r1", NamedGroup::secp384r1, [97, 97]);
    pub(crate) const ALL: [Self; 8] = [
        Self::HYBRID,
        Self("SecP256r1MLKEM768", NamedGroup::secp256r1MLKEM768, [1249, 1153]),
        Self("SecP384r1MLKEM1024", NamedGroup::secp384r1MLKEM1024, [1665, 1665]),
        Self::X25519,
        Self::P256,
        Self::P384,
        Self("MLKEM768", NamedGroup::MLKEM768, [1184, 1088]),
        Self("MLKEM1024", NamedGroup::MLKEM1024, [1568, 1568]),
    ];
    pub(crate) const CLIENT_DEFAULT: &[Self] =
        &[Self::HYBRID, Self::X25519, Self::P256, Self::P384];
    /// A rustls server ranks P-384 above X25519, and would spend a round trip to get it.
    pub(crate) const SERVER_DEFAULT: &[Self] = &[Self::HYBRID, Self::X25519, Self::P256];

    /// All KEMs that exist only as sizes have one code, so the code alone tells no sizes.
    const SIZED: Self = Self("sized-kem", sized_kem::CODE, [0, 0]);
    /// The largest share of [`Self::sized`]. rustls refuses a hello from about 64 KiB up, and the
    /// ClientHello after a retry may hold 16KB of padding beside the share.
    pub const MAX_SHARE_BYTES: usize = 48_000;

    /// A KEM for the lab, whose shares are random bytes of these sizes. It protects nothing.
    pub fn sized(client_bytes: usize, server_bytes: usize) -> Result<Self> {
        for (side, bytes) in [("client", client_bytes), ("server", server_bytes)] {
            ensure!(
                (1..=Self::MAX_SHARE_BYTES).contains(&bytes),
                help = "use 1 byte to 48KB; TLS has no empty share, and rustls refuses a hello near 64KB",
                "the {side}'s key share cannot have {bytes} bytes"
            );
        }
        Ok(Self(Self::SIZED.0, Self::SIZED.1, [client_bytes, server_bytes]))
    }

    /// The sizes of the client's and the server's share, if it exists only as those sizes.
    pub fn sizes_only(self) -> Option<[usize; 2]> {
        (self.1 == sized_kem::CODE).then_some(self.2)
    }

    /// Its IANA name, or `sized-kem`.
    pub fn name(self) -> &'static str {
        self.0
    }

    /// Reads names separated by `,` or `:`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let mut groups = Vec::new();
        for name in text.split([',', ':']) {
            let group = name.parse()?;
            if !groups.contains(&group) {
                groups.push(group);
            }
        }
        Ok(groups)
    }

    /// Whether it resists a quantum computer, as a hybrid or alone.
    pub(crate) fn post_quantum(self) -> bool {
        // rustls leaves this hybrid out of its list.
        self.1.post_quantum_secure() || self.1 == NamedGroup::secp384r1MLKEM1024
    }

    /// The sizes of the client's and the server's key share.
    pub(crate) fn share_bytes(self) -> [usize; 2] {
        self.2
    }

    pub(crate) fn code(self) -> NamedGroup {
        self.1
    }

    /// For a KEM that exists only as sizes, the result has the right name and shares of no bytes.
    pub(crate) fn of(code: NamedGroup) -> Option<Self> {
        Self::ALL.into_iter().chain([Self::SIZED]).find(|group| group.1 == code)
    }

    pub(crate) fn negotiated(connection: &CommonState) -> Option<Self> {
        Self::of(connection.negotiated_key_exchange_group()?.name())
    }
}

impl FromStr for Group {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("group", text, &Self::ALL, Self::name)
    }
}

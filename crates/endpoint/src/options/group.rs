//! The names, TLS codes and key share sizes of the key exchange groups.

use std::str::FromStr;

use keyshare_basics::by_name;
use miette::{Report, Result, ensure};
use rustls::{CommonState, NamedGroup};

use super::sized_kem;

/// A key exchange group: either a real group that both providers implement, or a size-only KEM
/// whose key shares are random bytes, for lab measurements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    name: &'static str,
    code: NamedGroup,
    /// The sizes of the key shares in bytes, as `[client, server]`.
    share_bytes: [usize; 2],
}

impl Group {
    /// X25519MLKEM768, the hybrid of ML-KEM-768 and X25519 that browsers offer.
    pub const HYBRID: Self = Self::new("X25519MLKEM768", NamedGroup::X25519MLKEM768, [1216, 1120]);
    /// X25519, the classical key exchange that most connections use.
    pub const X25519: Self = Self::new("X25519", NamedGroup::X25519, [32, 32]);
    pub(crate) const P256: Self = Self::new("secp256r1", NamedGroup::secp256r1, [65, 65]);
    pub(crate) const P384: Self = Self::new("secp384r1", NamedGroup::secp384r1, [97, 97]);
    pub(crate) const ALL: [Self; 8] = [
        Self::HYBRID,
        Self::new("SecP256r1MLKEM768", NamedGroup::secp256r1MLKEM768, [1249, 1153]),
        Self::new("SecP384r1MLKEM1024", NamedGroup::secp384r1MLKEM1024, [1665, 1665]),
        Self::X25519,
        Self::P256,
        Self::P384,
        Self::new("MLKEM768", NamedGroup::MLKEM768, [1184, 1088]),
        Self::new("MLKEM1024", NamedGroup::MLKEM1024, [1568, 1568]),
    ];
    pub(crate) const CLIENT_DEFAULT: &[Self] =
        &[Self::HYBRID, Self::X25519, Self::P256, Self::P384];
    /// The groups that a server accepts by default. P-384 is left out because a rustls server ranks
    /// P-384 above X25519, and would spend a HelloRetryRequest to get it.
    pub(crate) const SERVER_DEFAULT: &[Self] = &[Self::HYBRID, Self::X25519, Self::P256];

    /// The placeholder for any size-only KEM. All such KEMs share one TLS code, so the share sizes
    /// cannot be recovered from the code and are 0 here.
    const SIZED: Self = Self::new("sized-kem", sized_kem::CODE, [0, 0]);
    /// The largest key share, in bytes, that [`Self::sized`] accepts. rustls refuses a ClientHello
    /// of about 64 KiB or more. After a HelloRetryRequest, the ClientHello may have to hold 16KB of
    /// padding as well as the share.
    pub const MAX_SHARE_BYTES: usize = 48_000;

    const fn new(name: &'static str, code: NamedGroup, share_bytes: [usize; 2]) -> Self {
        Self { name, code, share_bytes }
    }

    /// Returns a size-only KEM for lab measurements, whose key shares are random bytes of the given
    /// lengths. Such a KEM provides no security.
    pub fn sized(client_bytes: usize, server_bytes: usize) -> Result<Self> {
        for (side, bytes) in [("client", client_bytes), ("server", server_bytes)] {
            ensure!(
                (1..=Self::MAX_SHARE_BYTES).contains(&bytes),
                help = "use 1 byte to 48KB; TLS has no empty share, and rustls refuses a hello near 64KB",
                "the {side}'s key share cannot have {bytes} bytes"
            );
        }
        Ok(Self { share_bytes: [client_bytes, server_bytes], ..Self::SIZED })
    }

    /// Returns the key share sizes in bytes, as `[client, server]`, if the group is a size-only
    /// KEM. Returns `None` for a real group.
    pub fn sizes_only(self) -> Option<[usize; 2]> {
        (self.code == sized_kem::CODE).then_some(self.share_bytes)
    }

    /// Returns the group's IANA name, or `sized-kem` for the lab's size-only KEMs.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Parses a list of group names that are separated by `,` or `:`, and drops duplicates.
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

    /// Returns whether the group resists a quantum computer, as a hybrid or as a pure post-quantum
    /// KEM.
    pub(crate) fn post_quantum(self) -> bool {
        // rustls omits secp384r1MLKEM1024 from its list of post-quantum groups.
        self.code.post_quantum_secure() || self.code == NamedGroup::secp384r1MLKEM1024
    }

    /// Returns the sizes of the group's key shares in bytes, as `[client, server]`.
    pub(crate) fn share_bytes(self) -> [usize; 2] {
        self.share_bytes
    }

    pub(crate) fn code(self) -> NamedGroup {
        self.code
    }

    /// Returns the group with this TLS code, or `None` if the code is unknown. For a size-only KEM,
    /// the result has the right name but share sizes of 0.
    pub(crate) fn of(code: NamedGroup) -> Option<Self> {
        Self::ALL.into_iter().chain([Self::SIZED]).find(|group| group.code == code)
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

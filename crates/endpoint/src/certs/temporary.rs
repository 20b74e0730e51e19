//! Issues a short-lived CA and leaf certificates for a server that was started without `--cert`.

use std::net::IpAddr;
use std::time::SystemTime;

use miette::{IntoDiagnostic, Result};
use rcgen::{CertifiedIssuer, CidrSubnet, GeneralSubtree, NameConstraints};
use time::{Duration, OffsetDateTime};

use super::issue::{authority, leaf};
use super::key::Key;
use super::{Algorithm, Identity, Issued, Name, Role};

/// A root CA that is valid for only a few names and a few days, so that trusting it risks little.
/// The CA's private key is discarded once the server's certificates are signed.
pub struct TemporaryCa {
    /// The certificate of the temporary root CA, in PEM.
    pub root: String,
    /// The server's certificates and keys: first Ed25519, and then ECDSA P-256 for clients that
    /// refuse Ed25519, as browsers do.
    pub identities: Vec<Identity>,
}

impl TemporaryCa {
    /// The number of days for which the temporary root and the server's certificates are valid.
    pub const DAYS: i64 = 7;

    /// Issues a root that is constrained to `names`, and the server's certificates for those names.
    /// `names` must include both a DNS name and an IP address, because X.509 name constraints do
    /// not restrict a kind of name that they do not mention.
    pub fn new(names: &[Name]) -> Result<Self> {
        let now = SystemTime::now();
        let not_after = OffsetDateTime::from(now) + Duration::days(Self::DAYS);
        let mut root = authority("Keyshare temporary root", 0, now);
        root.not_after = not_after;
        root.name_constraints = Some(NameConstraints {
            permitted_subtrees: names.iter().map(subtree).collect(),
            excluded_subtrees: Vec::new(),
        });
        let root = CertifiedIssuer::self_signed(root, Key::generate(Algorithm::ECDSA_P256)?)
            .into_diagnostic()?;

        let identity = |algorithm| {
            let (key, mut leaf) =
                (Key::generate(algorithm)?, leaf(Role::Server, names, None, now)?);
            leaf.not_after = not_after;
            let leaf = leaf.signed_by(&key, &root).into_diagnostic()?;
            let chain_bytes = leaf.der().len() as u64;
            let (ca, chain) = (root.pem(), leaf.pem());
            Identity::of(&Issued {
                ca,
                chain,
                key: key.to_pem(),
                ocsp_response: Vec::new(),
                chain_bytes,
                stand_in: false,
            })
        };
        let identities = vec![identity(Algorithm::default())?, identity(Algorithm::ECDSA_P256)?];
        Ok(Self { root: root.pem(), identities })
    }
}

fn subtree(Name(name): &Name) -> GeneralSubtree {
    match name.parse::<IpAddr>() {
        Ok(address) => {
            let bits = if address.is_ipv4() { 32 } else { 128 };
            GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(address, bits))
        }
        Err(_) => GeneralSubtree::DnsName(name.trim_start_matches("*.").into()),
    }
}

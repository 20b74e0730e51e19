//! Issues a new certificate chain (root, intermediate and leaf), optionally padded to a chosen
//! size.

use std::time::SystemTime;

use miette::{IntoDiagnostic, Result, bail};
use rcgen::{
    BasicConstraints, CertificateParams, CustomExtension, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyUsagePurpose, SerialNumber,
};
use rustls::pki_types::CertificateDer;
use serde::{Deserialize, Serialize};
use time::{Duration, OffsetDateTime};
use zeroize::Zeroizing;

use super::key::Key;
use super::limits::{chain_bytes, check_flight};
use super::pem::encode;
use super::subject::Subject;
use super::{Algorithm, Levels, MAX_CHAIN_BYTES, MerkleForm, Name, Role, Shape};

const LIFETIME: Duration = Duration::days(365);
/// How long before its creation a new certificate becomes valid, to allow for slow clocks.
const BACKDATING: Duration = Duration::days(1);
/// The OID of the extension that pads a leaf certificate. The OID is under the enterprise number
/// that RFC 5612 reserves for examples.
const PADDING_OID: &[u64] = &[1, 3, 6, 1, 4, 1, 32473, 1];
/// The most attempts at padding a chain to an exact size. One attempt is seldom enough, because DER
/// length fields grow in steps and ECDSA signatures vary in length.
const PADDING_TRIES: usize = 32;

/// The algorithms and size of a certificate chain that is to be issued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChainSpec {
    /// The algorithm of the leaf's key, which is also the default for the intermediate and the
    /// root.
    pub algorithm: Algorithm,
    /// The algorithm of the intermediate CA's key, or `None` to use the leaf's algorithm.
    pub intermediate: Option<Algorithm>,
    /// The algorithm of the root CA's key, or `None` to use the leaf's algorithm.
    pub root: Option<Algorithm>,
    /// The size in DER bytes to which the leaf and the intermediate together are padded, or `None`
    /// for no padding.
    pub size: Option<u64>,
    /// If set, the chain is a single Merkle Tree Certificate, landmark or standalone, with no
    /// intermediate.
    pub merkle_tree: Option<MerkleForm>,
}

/// A newly issued certificate chain with the leaf's private key, in PEM. The private keys of the
/// CAs are not kept.
#[derive(Clone, Serialize, Deserialize)]
pub struct Issued {
    /// The PEM certificate that peers must trust in order to accept the chain, usually the root.
    pub ca: String,
    /// The certificates to send in a handshake, in PEM: the leaf and then any intermediates.
    pub chain: String,
    /// The leaf's private key, in PEM.
    pub key: Zeroizing<String>,
    /// The DER OCSP response that a server staples to the chain, or empty if there is no response.
    /// Only a stand-in (a generated copy of a real chain) has a response.
    #[serde(default)]
    pub ocsp_response: Vec<u8>,
    /// The total size of the certificates in `chain` in DER encoding, in bytes.
    pub chain_bytes: u64,
    /// Whether the chain is a generated imitation, which only the network lab's verifier accepts.
    /// It either copies the names and dates of another chain, or has random bytes in place of a
    /// signature.
    #[serde(default)]
    pub stand_in: bool,
}

impl Issued {
    /// Cuts the chain down to the leaf, and makes the leaf's issuer the trusted CA. This models a
    /// client that has the intermediates already.
    pub fn without_intermediates(self) -> Result<Self> {
        let shape = Shape::from_pem(&self.chain)?;
        let pem_of = |index: usize| encode(&shape.certificates()[index..=index]);
        let ca = shape.path().get(1).map_or(self.ca, |&issuer| pem_of(issuer));
        Ok(Self { ca, chain: pem_of(0), chain_bytes: shape.facts()[0].bytes as u64, ..self })
    }
}

impl ChainSpec {
    /// Issues a server's certificate chain for `names`, valid from now.
    pub fn issue(&self, names: &[Name]) -> Result<Issued> {
        self.issue_for(Role::Server, names, SystemTime::now())
    }

    /// Issues a certificate chain for a server or a client. The validity period is based on `now`.
    pub fn issue_for(&self, role: Role, names: &[Name], now: SystemTime) -> Result<Issued> {
        if let Some(size) = self.size.filter(|&size| size > MAX_CHAIN_BYTES) {
            bail!(
                help = "use 60KB or less; rustls refuses chains near 64KB",
                "a chain of {size} bytes is too large"
            );
        }
        let issuer = |name, levels_below, own: Option<Algorithm>| -> Result<_> {
            Ok((authority(name, levels_below, now), Key::generate(own.unwrap_or(self.algorithm))?))
        };
        let (root, root_key) = issuer("Keyshare root", 1, self.root)?;
        let (intermediate, intermediate_key) =
            issuer("Keyshare intermediate", 0, self.intermediate)?;
        let root = Subject { params: &root, key: &root_key };
        let intermediate = Subject { params: &intermediate, key: &intermediate_key };
        let issuers = match self.merkle_tree {
            Some(_) => Vec::new(),
            None => vec![intermediate.signed_by(root)?],
        };
        let key = Key::generate(self.algorithm)?;

        let sign_leaf = |padding: Option<usize>| {
            let leaf = Subject { params: &leaf(role, names, padding, now)?, key: &key };
            let leaf = match self.merkle_tree {
                Some(form) => leaf.logged_by(intermediate, form)?,
                None => leaf.signed_by(intermediate)?,
            };
            Ok((chain_bytes(&issuers) + leaf.len() as u64, leaf))
        };
        let natural = sign_leaf(None)?;
        let remedy = match self.has_sized_scheme() {
            true => "use smaller keys or signatures at some level, or a smaller size",
            false => "use fewer names",
        };
        check_flight(natural.0.max(self.size.unwrap_or(0)), self.algorithm, remedy)?;
        let (chain_bytes, leaf) = match self.size {
            None => natural,
            Some(size) if size < natural.0 => bail!(
                help = format!(
                    "ask for {:.1}KB or more, or leave the size out",
                    natural.0 as f64 / 1e3 + 0.1
                ),
                "this {} chain has {} bytes with no padding, so it cannot have {size}",
                self.algorithm,
                natural.0
            ),
            Some(size) => pad(size, natural, sign_leaf)?,
        };
        let trusted = match self.merkle_tree {
            // The Merkle proof is random bytes, so the peer must trust the leaf directly.
            Some(_) => leaf.clone(),
            None => root.signed_by(root)?,
        };
        Ok(Issued {
            ca: encode(&[trusted]),
            chain: encode(&[leaf]) + &encode(&issuers),
            key: key.to_pem(),
            ocsp_response: Vec::new(),
            chain_bytes,
            stand_in: self.merkle_tree.is_some() || self.has_sized_scheme(),
        })
    }

    /// Returns whether any key in the chain uses a size-only scheme, whose keys and signatures are
    /// random bytes.
    pub fn has_sized_scheme(&self) -> bool {
        let (intermediate, root) = (self.intermediate, self.root);
        Levels { leaf: Some(self.algorithm), intermediate, root }.has_sized_scheme()
    }
}

/// The size of a whole chain in DER bytes, and the leaf certificate that gives the chain that size.
type SizedLeaf = (u64, CertificateDer<'static>);

/// Pads the leaf so that the chain's size is as near to `target` bytes as possible. The size is
/// exact, except for the few sizes that DER cannot produce, and sizes so close to the unpadded
/// (`natural`) size that no extension fits.
fn pad(
    target: u64,
    natural: SizedLeaf,
    sign_leaf: impl Fn(Option<usize>) -> Result<SizedLeaf>,
) -> Result<SizedLeaf> {
    let (mut best, mut padding) = (natural, 0);
    for _ in 0..PADDING_TRIES {
        if best.0 == target {
            break;
        }
        let candidate = sign_leaf(Some(padding))?;
        padding = (padding + target as usize).saturating_sub(candidate.0 as usize);
        best = std::cmp::min_by_key(best, candidate, |(size, _)| size.abs_diff(target));
    }
    Ok(best)
}

fn named(common_name: &str, now: SystemTime) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.serial_number = Some(serial_number());
    params.not_before = OffsetDateTime::from(now) - BACKDATING;
    params.not_after = OffsetDateTime::from(now) + LIFETIME;
    params.use_authority_key_identifier_extension = true;
    params
}

/// Returns a random serial number that always takes 20 bytes in DER. rcgen's default serial number
/// is sometimes a byte shorter, which would change the size of a chain.
fn serial_number() -> SerialNumber {
    let mut bytes = [0; 20];
    // If the random source is broken, generating the certificate's key reports the error.
    let _ = aws_lc_rs::rand::fill(&mut bytes);
    bytes[0] = bytes[0] & 0x3f | 0x40;
    SerialNumber::from_slice(&bytes)
}

pub(super) fn authority(common_name: &str, levels_below: u8, now: SystemTime) -> CertificateParams {
    let mut params = named(common_name, now);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(levels_below));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

pub(super) fn leaf(
    role: Role,
    names: &[Name],
    padding: Option<usize>,
    now: SystemTime,
) -> Result<CertificateParams> {
    let names: Vec<String> = names.iter().map(|name| name.0.clone()).collect();
    let (common_name, purpose) = match role {
        Role::Server => ("Keyshare server", ExtendedKeyUsagePurpose::ServerAuth),
        Role::Client => ("Keyshare client", ExtendedKeyUsagePurpose::ClientAuth),
    };
    let mut params = named(common_name, now);
    params.subject_alt_names = CertificateParams::new(names).into_diagnostic()?.subject_alt_names;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![purpose];
    if let Some(length) = padding {
        // The padding is random so that certificate compression cannot shrink it.
        let mut noise = vec![0; length];
        aws_lc_rs::rand::fill(&mut noise).into_diagnostic()?;
        let octet_string = yasna::construct_der(|writer| writer.write_bytes(&noise));
        params.custom_extensions.push(CustomExtension::from_oid_content(PADDING_OID, octet_string));
    }
    Ok(params)
}

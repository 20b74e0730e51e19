//! Stand-ins for a user's chain: the same certificates, byte for byte, but for their keys and
//! signatures. They serve to measure a chain whose private key we must never have.

use std::path::Path;
use std::time::SystemTime;

use miette::{IntoDiagnostic, Result, bail, ensure, miette};
use rcgen::{PublicKeyData, SigningKey};
use rustls::pki_types::CertificateDer;
use x509_parser::parse_x509_certificate;

use super::issue::authority;
use super::key::Key;
use super::pem::{DAMAGED, blocks, encode, no_certificate, parse_file};
use super::{Algorithm, CertificateFacts, Issued, Levels, MAX_CHAIN_BYTES};

/// No client builds a longer path.
const MAX_CERTIFICATES: usize = 8;

/// A chain's certificates, leaf first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    certificates: Vec<CertificateDer<'static>>,
    /// Of each certificate's key, and then of the root's if that is not in the chain.
    algorithms: Vec<Algorithm>,
}

impl Shape {
    /// Reads a PEM file that has no private key.
    pub fn from_file(path: &Path) -> Result<Self> {
        parse_file(path, Self::from_pem)
    }

    /// Reads PEM text that has no private key.
    pub fn from_pem(text: &str) -> Result<Self> {
        ensure!(
            !text.contains("PRIVATE KEY-----"),
            help = "give a file with the certificates alone; measuring needs no key of yours",
            "it holds a private key"
        );
        Self::new(blocks(text)?)
    }

    /// From certificates in the order in which a server sends them.
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Result<Self> {
        let bytes: usize = certificates.iter().map(|der| der.len()).sum();
        ensure!(
            certificates.len() <= MAX_CERTIFICATES && bytes as u64 <= MAX_CHAIN_BYTES,
            help = "give the chain that one server sends, not a bundle of roots",
            "{} certificates of {bytes} bytes are over the limit of {MAX_CERTIFICATES}, or of 60KB",
            certificates.len()
        );
        let facts = |(number, der): (usize, &CertificateDer<'_>)| {
            let facts = CertificateFacts::of(der).filter(|_| fields(der).is_ok());
            facts.ok_or_else(|| miette!(help = DAMAGED, "certificate {number} is not valid X.509"))
        };
        let facts = (1..).zip(&certificates).map(facts).collect::<Result<Vec<_>>>()?;
        let (Some(leaf), Some(last)) = (facts.first(), facts.last()) else {
            return Err(no_certificate());
        };
        let is_below_leaf = |other: &CertificateFacts| {
            other.issuer == leaf.subject && other.subject != leaf.subject
        };
        if let Some(index) = facts.iter().position(is_below_leaf) {
            bail!(
                help = "put the leaf first, and after each certificate its issuer",
                "the chain is in the wrong order: its first certificate issued certificate {}",
                index + 1
            );
        }

        let known = |name: &str, whose: String| {
            name.parse().map_err(|error: miette::Report| {
                let help = error.help().map(|help| help.to_string()).unwrap_or_default();
                miette!(help = help, "{whose} has a key that the lab cannot make: {name}")
            })
        };
        let own = (1..).zip(&facts);
        let own =
            own.map(|(number, facts)| known(&facts.key_algorithm, format!("certificate {number}")));
        let root =
            (last.subject != last.issuer).then(|| known(&signer_of(last), "the root".into()));
        Ok(Self { algorithms: own.chain(root).collect::<Result<_>>()?, certificates })
    }

    /// How many certificates it has.
    pub fn depth(&self) -> usize {
        self.certificates.len()
    }

    /// In DER.
    pub fn bytes(&self) -> u64 {
        self.certificates.iter().map(|der| der.len() as u64).sum()
    }

    /// The certificates alone.
    pub fn to_pem(&self) -> String {
        encode(&self.certificates)
    }

    /// The SHA-256 of the certificates, in hex.
    pub fn fingerprint(&self) -> String {
        hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, self.to_pem().as_bytes()))
    }

    /// Of each key from the leaf's to the root's, with `levels` in place of the chain's own.
    pub fn algorithms(&self, levels: Levels) -> Vec<Algorithm> {
        let chosen = |(index, own): (usize, &Algorithm)| match index {
            0 => levels.leaf.unwrap_or(*own),
            _ if index + 1 == self.algorithms.len() => levels.root.unwrap_or(*own),
            _ => levels.intermediate.unwrap_or(*own),
        };
        self.algorithms.iter().enumerate().map(chosen).collect()
    }

    /// Makes one with new keys, in which each certificate is signed by the next.
    pub fn stand_in(&self, levels: Levels) -> Result<Issued> {
        let algorithms = self.algorithms(levels);
        let keys = algorithms.iter().copied().map(Key::generate).collect::<Result<Vec<_>>>()?;
        let top = keys.len() - 1;
        let remade = self.certificates.iter().enumerate().map(|(index, der)| {
            let issuer = top.min(index + 1);
            remake(der, &keys[index], &keys[issuer], algorithms[issuer])
        });
        let chain = remade.collect::<Result<Vec<_>>>()?;
        let chain_bytes = chain.iter().map(|der| der.len() as u64).sum();
        ensure!(
            chain_bytes <= MAX_CHAIN_BYTES,
            help = "leave out certificates that clients do not need",
            "the chain would have {chain_bytes} bytes, over the limit of 60KB"
        );
        let root =
            authority("Keyshare stand-in root", 0, SystemTime::now()).self_signed(&keys[top]);
        Ok(Issued {
            ca: root.into_diagnostic()?.pem(),
            chain: encode(&chain),
            key: keys[0].to_pem(),
            chain_bytes,
            stand_in: true,
        })
    }
}

/// The kind of key that made a certificate's signature, which its length tells.
fn signer_of(certificate: &CertificateFacts) -> String {
    let (name, bytes) = (&certificate.signature_algorithm, certificate.signature_bytes);
    match name.split('-').next() {
        Some("rsa") => format!("rsa-{}", 8 * bytes),
        Some("ecdsa") if bytes <= 72 => "ecdsa-p256".into(),
        Some("ecdsa") if bytes <= 104 => "ecdsa-p384".into(),
        Some("ecdsa") => "ecdsa-p521".into(),
        _ => name.clone(),
    }
}

/// The DER of each field of the part that is signed.
fn fields(certificate: &[u8]) -> Result<Vec<Vec<u8>>> {
    let (_, parsed) = parse_x509_certificate(certificate).into_diagnostic()?;
    let read = yasna::parse_der(parsed.tbs_certificate.as_ref(), |signed| {
        signed.collect_sequence_of(|field| field.read_der())
    });
    read.into_diagnostic()
}

fn remake(
    der: &[u8],
    key: &Key,
    issuer: &Key,
    signature: Algorithm,
) -> Result<CertificateDer<'static>> {
    const VERSION_TAG: u8 = 0xa0;
    let sequence = |parts: &[&[u8]]| {
        let value = yasna::models::TaggedDerValue::from_tag_pc_and_bytes(
            yasna::tags::TAG_SEQUENCE,
            yasna::PCBit::Constructed,
            parts.concat(),
        );
        yasna::construct_der(|writer| writer.write_tagged_der(&value))
    };
    let identifier = sequence(&[&signature.signature_identifier()]);

    // RFC 5280, section 4.1: version, serial, signature, issuer, validity, subject, key, and the rest.
    let mut fields = fields(der)?;
    let serial = usize::from(fields[0][0] == VERSION_TAG);
    fields[serial + 1].clone_from(&identifier);
    fields[serial + 5] = key.subject_public_key_info();
    let signed = sequence(&Vec::from_iter(fields.iter().map(Vec::as_slice)));
    let value = issuer.sign(&signed).into_diagnostic()?;
    let value = yasna::construct_der(|writer| writer.write_bitvec_bytes(&value, 8 * value.len()));
    Ok(sequence(&[&signed, &identifier, &value]).into())
}

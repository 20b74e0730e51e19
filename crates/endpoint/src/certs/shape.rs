//! Represents a user's certificate chain without its private key, and works out which key signed
//! each certificate.

use std::fmt;
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use miette::{Report, Result, bail, ensure};
use rustls::pki_types::CertificateDer;

use super::formats::{Bundle, named, not_x509, reports};
use super::pem::encode;
use super::{CertificateFacts, MAX_CHAIN_BYTES, SHORTEN, chain_bytes};

/// The most certificates that a chain may have. rustls's verifier builds no longer certification
/// path than a leaf, six intermediates and a root.
const MAX_CERTIFICATES: usize = 8;

/// A certificate chain as a server or a client sends it: the certificates, leaf first, and any
/// stapled OCSP response. A `Shape` has no private key, and serves to measure the chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    certificates: Vec<CertificateDer<'static>>,
    facts: Vec<CertificateFacts>,
    ocsp_response: Vec<u8>,
    warnings: Vec<String>,
}

/// The owner of one of the key pairs in a certificate chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    /// The subject of the certificate at this index in the chain.
    Subject(usize),
    /// The issuer of the certificate at this index, when the issuer's certificate is not in the
    /// chain.
    AbsentIssuer(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Level {
    Leaf,
    Intermediate,
    Root,
}

impl Shape {
    /// Reads a certificate chain from a file. Fails if the file also holds a private key.
    pub fn from_file(path: &Path) -> Result<Self> {
        let shape = Bundle::read(path, Self::from_bundle)?;
        Ok(Self { warnings: named(path, shape.warnings), ..shape })
    }

    /// Parses a certificate chain from PEM text. Fails if the text also holds a private key.
    pub fn from_pem(text: &str) -> Result<Self> {
        Self::from_bundle(Bundle::parse(text.as_bytes())?)
    }

    fn from_bundle(bundle: Bundle) -> Result<Self> {
        ensure!(
            !bundle.has_private_key,
            help = "give a file with the certificates alone; measuring needs no key of yours",
            "it holds a private key"
        );
        Ok(Self { warnings: bundle.warnings, ..Self::new(bundle.certificates)? })
    }

    /// Makes a chain from DER certificates in the order in which a server sends them, leaf first.
    /// Fails if the chain is empty, too large, malformed or clearly in the wrong order.
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Result<Self> {
        let bytes = chain_bytes(&certificates);
        ensure!(
            certificates.len() <= MAX_CERTIFICATES,
            help = "give the chain that one server sends, not a bundle of roots",
            "{} certificates of {bytes} bytes are over the limit of {MAX_CERTIFICATES}",
            certificates.len()
        );
        ensure!(
            bytes <= MAX_CHAIN_BYTES,
            help = SHORTEN,
            "the chain has {bytes} bytes, over the limit of 60KB that Keyshare can measure"
        );
        let facts = |(number, der): (usize, &CertificateDer<'_>)| {
            CertificateFacts::of(der).ok_or_else(|| not_x509(number))
        };
        let facts = (1..).zip(&certificates).map(facts).collect::<Result<Vec<_>>>()?;
        let Some(leaf) = facts.first() else {
            bail!(help = "give the chain that one server sends", "there is no certificate");
        };
        if let Some(index) = facts.iter().position(|other| leaf.is_above(other)) {
            bail!(
                help = "put the leaf first, and after each certificate its issuer",
                "the chain is in the wrong order: its first certificate issued certificate {}",
                index + 1
            );
        }
        Ok(Self { certificates, facts, ocsp_response: Vec::new(), warnings: Vec::new() })
    }

    /// Staples a DER-encoded OCSP response to the chain's leaf.
    pub fn with_ocsp_response(self, ocsp_response: Vec<u8>) -> Self {
        Self { ocsp_response, ..self }
    }

    /// Returns a copy of the chain without the certificates at the indexes in `unneeded`. The leaf
    /// is always kept.
    pub fn without(&self, unneeded: &[usize]) -> Self {
        let kept = (0..self.depth()).filter(|index| *index == 0 || !unneeded.contains(index));
        let (certificates, facts) =
            kept.map(|index| (self.certificates[index].clone(), self.facts[index].clone())).unzip();
        Self { certificates, facts, ..self.clone() }
    }

    /// Returns a warning for each part of the chain's file that was ignored, such as a PEM block
    /// that is not a certificate.
    pub fn warnings(&self) -> Vec<Report> {
        reports(&self.warnings).collect()
    }

    /// Returns the number of certificates in the chain.
    pub fn depth(&self) -> usize {
        self.certificates.len()
    }

    /// Returns the total size of the chain's certificates in DER encoding, in bytes.
    pub fn bytes(&self) -> u64 {
        chain_bytes(&self.certificates)
    }

    /// Returns a summary of each certificate in the chain, leaf first.
    pub fn facts(&self) -> &[CertificateFacts] {
        &self.facts
    }

    /// Returns the stapled OCSP response in DER, or an empty slice if the chain has no response.
    pub fn ocsp_response(&self) -> &[u8] {
        &self.ocsp_response
    }

    /// Encodes the chain's certificates as PEM, without any OCSP response.
    pub fn to_pem(&self) -> String {
        encode(&self.certificates)
    }

    /// Returns the SHA-256 hash, in hex, of the chain's PEM followed by any OCSP response.
    pub fn fingerprint(&self) -> String {
        hex::encode(digest(&SHA256, &[self.to_pem().as_bytes(), &self.ocsp_response].concat()))
    }

    /// If the certificate at `index` repeats an earlier certificate byte for byte, returns the
    /// index of the first copy.
    pub fn earlier_copy(&self, index: usize) -> Option<usize> {
        self.certificates[..index].iter().position(|other| *other == self.certificates[index])
    }

    /// Returns whether the certificate at `index` is signed by the key that it certifies, as a root
    /// is.
    pub fn is_self_signed(&self, index: usize) -> bool {
        self.signer_of(index) == self.owner_of(index)
    }

    /// Returns the certification path as indexes into the chain: the leaf, the leaf's issuer, and
    /// so on until an issuer is not in the chain.
    pub fn path(&self) -> Vec<usize> {
        let (mut path, mut top) = (vec![0], 0);
        while let Holder::Subject(issuer) = self.signer_of(top)
            && !path.contains(&issuer)
        {
            path.push(issuer);
            top = issuer;
        }
        path
    }

    pub(super) fn certificates(&self) -> &[CertificateDer<'static>] {
        &self.certificates
    }

    /// Returns the owner of the key in the certificate at `index`. A root and a cross-signed copy
    /// of that root have the same owner, because they have the same name and key.
    pub(super) fn owner_of(&self, index: usize) -> Holder {
        let first = self.facts.iter().position(|other| other.has_holder_of(&self.facts[index]));
        Holder::Subject(first.unwrap_or(index))
    }

    /// Returns the owner of the key that signed the certificate at `index`. Issuers are found by
    /// name, so the order of the certificates does not matter.
    pub(super) fn signer_of(&self, index: usize) -> Holder {
        let own = &self.facts[index];
        // If the subject and issuer names are equal, only a later certificate can be the issuer.
        let earliest = if own.looks_self_signed() { index } else { 0 };
        let issuer = (earliest..self.depth()).find(|&other| {
            self.facts[other].subject == own.issuer && !self.facts[other].has_holder_of(own)
        });
        match issuer.or(own.looks_self_signed().then_some(index)) {
            Some(issuer) => self.owner_of(issuer),
            None => Holder::AbsentIssuer(index),
        }
    }

    /// Returns the trust anchor: the owner of the key that a peer must trust to accept the leaf.
    pub(super) fn anchor(&self) -> Holder {
        self.signer_of(self.path().pop().unwrap_or_default())
    }

    pub(super) fn level_of(&self, holder: Holder) -> Level {
        match holder {
            Holder::LEAF => Level::Leaf,
            Holder::Subject(index) if !self.is_self_signed(index) => Level::Intermediate,
            _ => Level::Root,
        }
    }

    /// Returns the name of the key algorithm that `holder` (a certificate's subject or issuer) has
    /// in the chain as it was loaded, before any key is replaced with a post-quantum one.
    pub(super) fn algorithm_name(&self, holder: Holder) -> String {
        match holder {
            Holder::Subject(index) => self.facts[index].key_algorithm.clone(),
            Holder::AbsentIssuer(index) => self.facts[index].signer_algorithm(),
        }
    }
}

impl Holder {
    pub(super) const LEAF: Self = Self::Subject(0);
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Subject(index) => write!(f, "certificate {}", index + 1),
            Self::AbsentIssuer(index) => write!(f, "the issuer of certificate {}", index + 1),
        }
    }
}

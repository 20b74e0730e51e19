//! A user's chain without its private key, and who signed what in it.

use std::fmt;
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use miette::{Report, Result, bail, ensure, miette};
use rustls::pki_types::CertificateDer;

use super::formats::{Bundle, named, reports};
use super::pem::{DAMAGED, encode};
use super::{CertificateFacts, MAX_CHAIN_BYTES, SHORTEN};

/// No client builds a longer path.
const MAX_CERTIFICATES: usize = 8;

/// What a server or a client sends to prove who it is: its certificates, leaf first, and any
/// stapled OCSP response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    certificates: Vec<CertificateDer<'static>>,
    facts: Vec<CertificateFacts>,
    ocsp_response: Vec<u8>,
    warnings: Vec<String>,
}

/// The holder of a private key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    /// The subject of the certificate at this index.
    Subject(usize),
    /// The issuer of the certificate at this index, whose own certificate is not sent.
    AbsentIssuer(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Level {
    Leaf,
    Intermediate,
    Root,
}

impl Shape {
    /// Reads a file of certificates that has no private key.
    pub fn from_file(path: &Path) -> Result<Self> {
        let shape = Bundle::read(path, Self::from_bundle)?;
        Ok(Self { warnings: named(path, shape.warnings), ..shape })
    }

    /// Reads PEM text that has no private key.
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

    /// Takes certificates in the order in which a server sends them.
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Result<Self> {
        let bytes: usize = certificates.iter().map(|der| der.len()).sum();
        ensure!(
            certificates.len() <= MAX_CERTIFICATES,
            help = "give the chain that one server sends, not a bundle of roots",
            "{} certificates of {bytes} bytes are over the limit of {MAX_CERTIFICATES}",
            certificates.len()
        );
        ensure!(
            bytes as u64 <= MAX_CHAIN_BYTES,
            help = SHORTEN,
            "the chain has {bytes} bytes, over the limit of 60KB that Keyshare can measure"
        );
        let facts = |(number, der): (usize, &CertificateDer<'_>)| {
            CertificateFacts::of(der)
                .ok_or_else(|| miette!(help = DAMAGED, "certificate {number} is not valid X.509"))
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

    /// Staples an OCSP response, in DER, to the leaf.
    pub fn with_ocsp_response(self, ocsp_response: Vec<u8>) -> Self {
        Self { ocsp_response, ..self }
    }

    /// The same chain without the certificates at these indexes. The leaf always stays.
    pub fn without(&self, unneeded: &[usize]) -> Self {
        let kept = (0..self.depth()).filter(|index| *index == 0 || !unneeded.contains(index));
        let (certificates, facts) =
            kept.map(|index| (self.certificates[index].clone(), self.facts[index].clone())).unzip();
        Self { certificates, facts, ..self.clone() }
    }

    /// Names each block of the file that was not used.
    pub fn warnings(&self) -> Vec<Report> {
        reports(&self.warnings).collect()
    }

    /// How many certificates it has.
    pub fn depth(&self) -> usize {
        self.certificates.len()
    }

    /// The size of its certificates in DER.
    pub fn bytes(&self) -> u64 {
        self.certificates.iter().map(|der| der.len() as u64).sum()
    }

    /// What each certificate says.
    pub fn facts(&self) -> &[CertificateFacts] {
        &self.facts
    }

    /// The stapled OCSP response, which is empty if there is none.
    pub fn ocsp_response(&self) -> &[u8] {
        &self.ocsp_response
    }

    /// The certificates alone, as a PEM file.
    pub fn to_pem(&self) -> String {
        encode(&self.certificates)
    }

    /// The SHA-256, in hex, of the certificates in PEM followed by any OCSP response.
    pub fn fingerprint(&self) -> String {
        hex::encode(digest(&SHA256, &[self.to_pem().as_bytes(), &self.ocsp_response].concat()))
    }

    /// The index of the first certificate that has the same bytes as this later one.
    pub fn earlier_copy(&self, index: usize) -> Option<usize> {
        self.certificates[..index].iter().position(|other| *other == self.certificates[index])
    }

    /// Whether this certificate was issued under its own key, as a root is.
    pub fn is_self_signed(&self, index: usize) -> bool {
        self.signer_of(index) == self.owner_of(index)
    }

    /// The indexes of the leaf, its issuer, and so on for as long as the issuers are sent.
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

    /// A root and its cross-signed copy have one holder, since they have one name and one key.
    pub(super) fn owner_of(&self, index: usize) -> Holder {
        let first = self.facts.iter().position(|other| other.has_holder_of(&self.facts[index]));
        Holder::Subject(first.unwrap_or(index))
    }

    /// Issuers are found by name, so the order of the certificates does not matter.
    pub(super) fn signer_of(&self, index: usize) -> Holder {
        let own = &self.facts[index];
        // A certificate may have the name of its issuer, which then comes after it.
        let earliest = if own.looks_self_signed() { index } else { 0 };
        let issuer = (earliest..self.depth()).find(|&other| {
            self.facts[other].subject == own.issuer && !self.facts[other].has_holder_of(own)
        });
        match issuer.or(own.looks_self_signed().then_some(index)) {
            Some(issuer) => self.owner_of(issuer),
            None => Holder::AbsentIssuer(index),
        }
    }

    /// The holder of the key that a peer must trust to accept the leaf.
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

    /// The algorithm of a holder's key today.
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

//! What a probe learned.

use std::net::SocketAddr;

use miette::Report;
use serde::Serialize;

use super::{Service, Transport};
use crate::{CertificateFacts, Negotiated, Recipe, Shape};

/// All about one endpoint. Its strings can quote the server: escape them before printing.
#[derive(Debug, Serialize)]
pub struct Findings {
    /// The host and port, as asked for.
    pub server: String,
    /// The same with its scheme, unless that is https.
    pub endpoint: String,
    /// The way in which each handshake started.
    pub transport: Transport,
    /// The name that the server was asked for, if that is not the host's.
    pub sni: Option<String>,
    /// The proxy that every connection went through, without its user name and password.
    pub proxy: Option<String>,
    /// Whether the proxy chose the address, so that the host may have others that were not probed.
    #[serde(skip)]
    pub is_looked_up_by_proxy: bool,
    /// There is always at least one, which has no address if the host could not be looked up.
    #[serde(skip)]
    pub addresses: Vec<AddressFindings>,
    #[serde(skip)]
    pub(super) recipes: &'static [Recipe],
}

/// What the handshakes with one address showed.
#[derive(Debug, Serialize)]
pub struct AddressFindings {
    /// Where the connections went. This is the proxy's address if the proxy looked the host up.
    pub address: Option<SocketAddr>,
    /// What a browser's offer gets.
    pub modern_client: Trial,
    /// The same offer, in three packets with pauses. It is tried over TCP, if it worked whole.
    pub split_client_hello: Option<Trial>,
    /// Each group, offered alone in TLS 1.3.
    pub groups: Vec<GroupTrial>,
    /// The application protocol that the server chose.
    pub alpn: Option<String>,
    /// The application protocols that it refused, so that the probe went on with none.
    pub refused_alpn: Vec<String>,
    /// The first chain that the server sent.
    pub chain: Option<ChainFindings>,
    /// The chains that it sends to clients that take other signature schemes.
    pub other_chains: Vec<ChainFindings>,
    /// Whether it asked for a certificate along with the first chain.
    pub client_certificate: Option<ClientCertificate>,
    /// What it speaks below TLS 1.3, which is looked for only if no offer of TLS 1.3 worked.
    pub older_tls: Option<OlderTls>,
    /// What it would take in TLS 1.3, if it has that and none of our offers worked.
    pub other_tls_1_3: Option<OtherTls13>,
    /// Whether handshakes were left out, because the server had stopped answering.
    pub cut_short: bool,
    /// Whether the connect timed out, which unlike a refusal may hide a server that is up.
    #[serde(skip)]
    pub(super) drops_connects: bool,
}

/// A handshake of TLS 1.2 or older.
#[derive(Debug, Serialize)]
pub struct OlderTls {
    /// The newest version that it took, such as `TLS 1.2`.
    pub version: &'static str,
    /// The IANA name of the cipher suite that it chose.
    pub cipher_suite: &'static str,
    /// The curves that it will use, its own choice first. There are none with RSA or DHE.
    pub groups: Vec<String>,
}

/// The signs of a TLS 1.3 that took none of our offers.
#[derive(Debug, Serialize)]
pub struct OtherTls13 {
    /// The group that the server asks for, if it is none of ours.
    pub group: Option<String>,
    /// The cipher suite that it chose, if it is none of ours.
    pub cipher_suite: Option<String>,
}

impl Findings {
    pub(super) fn new(service: &Service, addresses: Vec<AddressFindings>) -> Self {
        Self {
            server: service.server().into(),
            endpoint: service.name(),
            transport: service.transport(),
            sni: None,
            proxy: None,
            is_looked_up_by_proxy: false,
            addresses,
            recipes: service.recipes(),
        }
    }

    /// Stands for an endpoint that was never tried, such as a line of a list that names no host.
    pub fn not_tried(service: Result<&Service, String>, reason: &Report) -> Self {
        let addresses =
            vec![AddressFindings::new(None, Trial::failed(Outcome::NotTried, reason.into()))];
        match service {
            Ok(service) => Self::new(service, addresses),
            Err(label) => Self {
                server: label.clone(),
                endpoint: label,
                transport: Transport::Tls,
                sni: None,
                proxy: None,
                is_looked_up_by_proxy: false,
                addresses,
                recipes: &[],
            },
        }
    }
}

impl AddressFindings {
    pub(super) fn new(address: Option<SocketAddr>, modern_client: Trial) -> Self {
        Self {
            address,
            modern_client,
            split_client_hello: None,
            groups: Vec::new(),
            alpn: None,
            refused_alpn: Vec::new(),
            chain: None,
            other_chains: Vec::new(),
            client_certificate: None,
            older_tls: None,
            other_tls_1_3: None,
            cut_short: false,
            drops_connects: false,
        }
    }

    /// Every chain that was found, in the order in which the server chose them.
    pub fn chains(&self) -> impl Iterator<Item = &ChainFindings> {
        self.chain.iter().chain(&self.other_chains)
    }
}

/// One handshake.
#[derive(Debug, Serialize)]
pub struct Trial {
    /// How it ended.
    pub outcome: Outcome,
    /// What the key exchange settled on, if it was accepted.
    #[serde(flatten)]
    pub negotiated: Option<Negotiated>,
    /// Why the handshake did not finish, which can befall one whose key exchange was accepted.
    pub problem: Option<Problem>,
}

impl Trial {
    pub(super) fn failed(outcome: Outcome, problem: Problem) -> Self {
        Self { outcome, negotiated: None, problem: Some(problem) }
    }
}

/// A handshake that offered one group.
#[derive(Debug, Serialize)]
pub struct GroupTrial {
    /// Its IANA name.
    pub group: &'static str,
    /// Whether it resists a quantum computer.
    pub post_quantum: bool,
    /// How it ended.
    pub outcome: Outcome,
    /// Why it did not finish.
    pub problem: Option<Problem>,
}

/// How a handshake ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The server's first encrypted record decrypted.
    Accepted,
    /// The server sent an alert.
    Refused,
    /// The server has no TLS 1.3.
    OlderTls,
    /// The server hung up with no alert.
    Closed,
    /// The time ran out.
    NoAnswer,
    /// The server broke the protocol, or could no longer be reached.
    Failed,
    /// The server speaks its protocol in plain text, and will not start TLS.
    NoTls,
    /// The very first connection could not be made.
    Unreachable,
    /// No connection was attempted.
    NotTried,
}

/// Whether the server wants to know its clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientCertificate {
    /// It does not ask.
    NotRequested,
    /// It asks, but finishes the handshake without one.
    Requested,
    /// It sends an alert without one.
    Required,
}

/// The server's certificates.
#[derive(Debug, Serialize)]
pub struct ChainFindings {
    /// The size of all of them in DER.
    pub bytes: usize,
    /// Whether it leads to a root, is current and has the host's name, and in TLS 1.3, whether the
    /// server proved that it holds the leaf's key.
    pub trusted: bool,
    /// Why it is not trusted.
    pub problem: Option<Problem>,
    /// They are in the order sent, and `None` is one that is not X.509.
    pub certificates: Vec<Option<CertificateFacts>>,
    /// The chain itself with any stapled OCSP response, or else why its cost cannot be worked out.
    #[serde(skip)]
    pub shape: Result<Shape, Problem>,
}

impl ChainFindings {
    /// The first certificate, unless it is not X.509.
    pub fn leaf(&self) -> Option<&CertificateFacts> {
        self.certificates.first()?.as_ref()
    }

    /// Whether the two have the same certificates, and the same is to be said of them.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let ocsp_bytes =
            |chain: &Self| chain.shape.as_ref().map_or(0, |shape| shape.ocsp_response().len());
        self.certificates == other.certificates
            && self.problem == other.problem
            && ocsp_bytes(self) == ocsp_bytes(other)
    }
}

/// An error, kept as a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// What is wrong.
    pub cause: String,
    /// What to do.
    pub help: String,
}

impl From<&Report> for Problem {
    fn from(error: &Report) -> Self {
        let help = error.help().map(|help| help.to_string()).unwrap_or_default();
        Self { cause: format!("{error:#}"), help }
    }
}

impl From<&Problem> for Report {
    fn from(Problem { cause, help }: &Problem) -> Self {
        miette::miette!(help = help.clone(), "{cause}")
    }
}

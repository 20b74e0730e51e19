//! The results of a probe, in the form in which they are reported and serialized as JSON.

use std::net::SocketAddr;

use keyshare_basics::help_of;
use miette::Report;
use serde::Serialize;

use super::{Service, Transport};
use crate::{CertificateFacts, Negotiated, Recipe, Shape};

/// Everything that a probe found out about one endpoint. The strings can quote the server, so
/// escape them before printing.
#[derive(Debug, Serialize)]
pub struct Findings {
    /// The host that was probed, followed by the port unless the port is 443.
    pub server: String,
    /// The probed host and port, prefixed with the URL scheme unless the scheme is https.
    pub endpoint: String,
    /// How TLS was started on each connection: directly over TCP, within QUIC, or after STARTTLS.
    pub transport: Transport,
    /// The server name that `--sni` gave, or `None` if the probe asked for the host's name.
    pub sni: Option<String>,
    /// The URL of the proxy that every connection went through, without user name and password.
    pub proxy: Option<String>,
    /// Whether the proxy resolved the host name, in which case the host may have other addresses
    /// that were not probed.
    #[serde(skip)]
    pub is_looked_up_by_proxy: bool,
    /// The results of the probe's handshakes with each of the host's IP addresses. The list is
    /// never empty: if the DNS lookup failed, the list has a single entry with no address.
    #[serde(skip)]
    pub addresses: Vec<AddressFindings>,
    #[serde(skip)]
    pub(super) recipes: &'static [Recipe],
}

/// What the probe's handshakes with one IP address showed.
#[derive(Debug, Serialize)]
pub struct AddressFindings {
    /// The address that the probe connected to, which is the proxy's address if the proxy resolved
    /// the host name. `None` if no address was found.
    pub address: Option<SocketAddr>,
    /// The result of a handshake that offers the key exchange groups of a current browser.
    pub modern_client: Trial,
    /// The result of sending a browser-like ClientHello in three packets with pauses between them.
    /// `None` over QUIC, or if the unsplit ClientHello failed.
    pub split_client_hello: Option<Trial>,
    /// The results of offering each key exchange group alone, in separate TLS 1.3 handshakes.
    pub groups: Vec<GroupTrial>,
    /// The application protocol (ALPN) that the server chose, if the server chose any.
    pub alpn: Option<String>,
    /// The application protocols (ALPN) that the server refused. If the list is not empty, the
    /// probe continued without ALPN.
    pub refused_alpn: Vec<String>,
    /// The first certificate chain that the server sent, or `None` if the server sent no chain.
    pub chain: Option<ChainFindings>,
    /// Further chains that the server sends to clients that offer other signature schemes.
    pub other_chains: Vec<ChainFindings>,
    /// Whether the server asked for a client certificate in the handshake that gave the first
    /// chain. `None` if no handshake got that far.
    pub client_certificate: Option<ClientCertificate>,
    /// What the server negotiates with TLS 1.2 or older. The probe checks this only if no TLS 1.3
    /// handshake worked.
    pub older_tls: Option<OlderTls>,
    /// The group or cipher suite that the server wants, if the server supports TLS 1.3 but accepted
    /// none of the probe's TLS 1.3 handshakes.
    pub other_tls_1_3: Option<OtherTls13>,
    /// Whether the probe skipped some handshakes because the server had stopped answering.
    pub cut_short: bool,
    /// Whether the TCP connect timed out. Unlike a refused connection, a timeout may hide a running
    /// server.
    #[serde(skip)]
    pub(super) drops_connects: bool,
}

/// What a server negotiated in a handshake with TLS 1.2 or older.
#[derive(Debug, Serialize)]
pub struct OlderTls {
    /// The newest protocol version that the server accepted, such as `TLS 1.2`.
    pub version: &'static str,
    /// The IANA name of the cipher suite that the server chose.
    pub cipher_suite: &'static str,
    /// The elliptic curves that the server accepts for ECDHE, starting with the curve that it
    /// chose. The list is empty if the key exchange is RSA or DHE.
    pub groups: Vec<String>,
}

/// What the probe learned about a server that supports TLS 1.3 but accepted none of the probe's TLS
/// 1.3 handshakes.
#[derive(Debug, Serialize)]
pub struct OtherTls13 {
    /// The key exchange group that the server asked for, if Keyshare does not implement that group.
    pub group: Option<String>,
    /// The cipher suite that the server chose, if Keyshare does not implement that suite.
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

    /// Returns a result which records that an endpoint was never probed, and the `reason` why.
    /// `service` is `Err` with a label, such as `line 7`, if a line of the target list could not be
    /// parsed.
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

    /// Returns every certificate chain that the server sent, in the order in which the probe found
    /// them.
    pub fn chains(&self) -> impl Iterator<Item = &ChainFindings> {
        self.chain.iter().chain(&self.other_chains)
    }
}

/// The result of one of the probe's handshakes.
#[derive(Debug, Serialize)]
pub struct Trial {
    /// How the handshake ended, such as accepted, refused or timed out.
    pub outcome: Outcome,
    /// The negotiated group and cipher suite, or `None` if the server did not accept the key
    /// exchange.
    #[serde(flatten)]
    pub negotiated: Option<Negotiated>,
    /// Why the handshake did not finish, or `None` if it finished. A handshake can still fail after
    /// the server has accepted the key exchange.
    pub problem: Option<Problem>,
}

impl Trial {
    pub(super) fn failed(outcome: Outcome, problem: Problem) -> Self {
        Self { outcome, negotiated: None, problem: Some(problem) }
    }
}

/// The result of a TLS 1.3 handshake that offered a single key exchange group.
#[derive(Debug, Serialize)]
pub struct GroupTrial {
    /// The IANA name of the key exchange group that was offered.
    pub group: &'static str,
    /// Whether the offered group resists a quantum computer.
    pub post_quantum: bool,
    /// How the handshake with this group ended, such as accepted, refused or timed out.
    pub outcome: Outcome,
    /// Why the handshake with this group did not finish, or `None` if it finished.
    pub problem: Option<Problem>,
}

/// How one of the probe's handshakes ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The key exchange succeeded: the probe could decrypt the server's first encrypted record.
    Accepted,
    /// The server rejected the handshake with a TLS alert.
    Refused,
    /// The server supports only versions older than TLS 1.3.
    OlderTls,
    /// The server closed the connection without sending an alert.
    Closed,
    /// The server did not answer before the timeout.
    NoAnswer,
    /// The server violated the protocol, or could no longer be reached.
    Failed,
    /// The server speaks its application protocol in plain text, but refuses to upgrade to TLS.
    NoTls,
    /// The probe's first connection to the address could not be made.
    Unreachable,
    /// The probe made no attempt to connect to the endpoint.
    NotTried,
}

/// Whether a server asks for, or requires, a client certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientCertificate {
    /// The server does not ask for a client certificate.
    NotRequested,
    /// The server asks for a client certificate, but finishes the handshake if the client sends
    /// none.
    Requested,
    /// The server aborts the handshake with an alert if the client sends no certificate.
    Required,
}

/// A certificate chain that a probed server sent, and the result of verifying the chain.
#[derive(Debug, Serialize)]
pub struct ChainFindings {
    /// The total size of the chain's certificates in DER encoding, in bytes.
    pub bytes: usize,
    /// Whether the chain leads to a trusted root, is currently valid and matches the host name. In
    /// TLS 1.3 the server must also have proved that it holds the leaf's private key.
    pub trusted: bool,
    /// Why the chain is not trusted, or `None` if the chain is trusted.
    pub problem: Option<Problem>,
    /// A summary of each certificate, in the order sent. An entry is `None` if that certificate is
    /// not valid X.509.
    pub certificates: Vec<Option<CertificateFacts>>,
    /// The chain with any stapled OCSP response, kept for estimating what post-quantum certificates
    /// would cost this server. An `Err` says why the chain cannot be used for that.
    #[serde(skip)]
    pub shape: Result<Shape, Problem>,
}

impl ChainFindings {
    /// Returns the summary of the chain's first certificate, or `None` if the leaf is not valid
    /// X.509.
    pub fn leaf(&self) -> Option<&CertificateFacts> {
        self.certificates.first()?.as_ref()
    }

    /// Returns whether both chains have the same certificates, the same verification problem, and
    /// OCSP responses of the same size.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let ocsp_bytes =
            |chain: &Self| chain.shape.as_ref().map_or(0, |shape| shape.ocsp_response().len());
        self.certificates == other.certificates
            && self.problem == other.problem
            && ocsp_bytes(self) == ocsp_bytes(other)
    }
}

/// An error that the probe records as a result, with a cause and advice for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// A description of what went wrong.
    pub cause: String,
    /// Advice on how to fix the problem.
    pub help: String,
}

impl From<&Report> for Problem {
    fn from(error: &Report) -> Self {
        Self { cause: format!("{error:#}"), help: help_of(error) }
    }
}

impl From<&Problem> for Report {
    fn from(Problem { cause, help }: &Problem) -> Self {
        miette::miette!(help = help.clone(), "{cause}")
    }
}

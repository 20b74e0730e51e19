//! What a probe learned.

use std::net::SocketAddr;

use miette::Report;
use serde::Serialize;

use crate::{CertificateFacts, Negotiated};

/// All about one server. Its strings can quote the server: escape them before printing.
#[derive(Debug, Serialize)]
pub struct Findings {
    /// The host and port, as asked for.
    pub server: String,
    /// Where every handshake went.
    pub address: SocketAddr,
    /// What a browser's offer gets.
    pub modern_client: Trial,
    /// The same offer, in three packets with pauses. Not tried if it failed whole.
    pub split_client_hello: Option<Trial>,
    /// Each group, offered alone.
    pub groups: Vec<GroupTrial>,
    /// From the first handshake that finished.
    pub chain: Option<ChainFindings>,
    /// From the same handshake.
    pub client_certificate: Option<ClientCertificate>,
}

/// One handshake.
#[derive(Debug, Serialize)]
pub struct Trial {
    /// How it ended.
    pub outcome: Outcome,
    /// If it finished.
    #[serde(flatten)]
    pub negotiated: Option<Negotiated>,
    /// If it did not.
    pub problem: Option<Problem>,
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
    /// If it did not finish.
    pub problem: Option<Problem>,
}

/// How a handshake ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It finished.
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
    /// In DER.
    pub bytes: usize,
    /// Whether it leads to a root, is current, and has the host's name.
    pub trusted: bool,
    /// If it is not trusted.
    pub problem: Option<Problem>,
    /// In the order sent. `None` is one that is not X.509.
    pub certificates: Vec<Option<CertificateFacts>>,
}

/// An error, kept as a finding.
#[derive(Clone, Debug, Serialize)]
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

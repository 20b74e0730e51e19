//! Describes what a certificate is issued for: its names, and the side that presents it.

use std::str::FromStr;

use miette::{Report, Result, miette};
use rustls::pki_types::ServerName;

/// A name to issue a certificate for: a DNS name, which may be a wildcard, or an IP address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(pub(super) String);

impl Name {
    /// Returns the names of the loopback interface: `localhost`, `127.0.0.1` and `::1`.
    pub fn loopback() -> Vec<Self> {
        ["localhost", "127.0.0.1", "::1"].map(|name| Self(name.into())).into()
    }
}

impl FromStr for Name {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().trim_end_matches('.');
        let under_wildcard = name.strip_prefix("*.");
        match (ServerName::try_from(under_wildcard.unwrap_or(name)), under_wildcard) {
            (Ok(ServerName::DnsName(_)), _) | (Ok(_), None) => Ok(Self(name.to_ascii_lowercase())),
            _ => Err(miette!(
                help = "write it like example.com or 192.0.2.1: in ASCII, with no scheme or port",
                "{text:?} is not a DNS name or an IP address"
            )),
        }
    }
}

/// The side of a TLS connection that presents a certificate chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The chain authenticates a TLS server.
    Server,
    /// The chain authenticates a TLS client.
    Client,
}

//! Parses the https URL that a client is to request.

use std::fmt;
use std::str::FromStr;

use miette::{Report, Result, bail, miette};
use rustls::pki_types::ServerName;
use url::{Host, Position, Url};

/// An https URL to connect to, with the server name that TLS verifies.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) name: ServerName<'static>,
    url: Url,
}

impl Target {
    pub(crate) fn port(&self) -> u16 {
        self.url.port().unwrap_or(443)
    }

    pub(crate) fn with_port(mut self, port: u16) -> Self {
        self.url.set_port(Some(port)).expect("an https URL has a host");
        self
    }

    /// Returns the value of the Host header: the host, followed by the port unless the port is 443.
    pub fn host_header(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    /// Returns `HOST:PORT`, with the port included even if it is 443.
    pub(crate) fn authority(&self) -> String {
        format!("{}:{}", &self.url[Position::BeforeHost..Position::AfterHost], self.port())
    }

    /// Returns whether the host is `localhost`, which RFC 6761, section 6.3, reserves for loopback.
    pub(super) fn is_localhost(&self) -> bool {
        self.name.to_str().trim_end_matches('.').eq_ignore_ascii_case("localhost")
    }

    pub(super) fn path_and_query(&self) -> &str {
        &self.url[Position::BeforePath..Position::AfterQuery]
    }
}

impl FromStr for Target {
    type Err = Report;

    /// Parses an https URL. The `https://` prefix may be left out.
    fn from_str(text: &str) -> Result<Self> {
        const EXAMPLE: &str = "write it like https://localhost:4433/";
        if let Ok(address) = text.trim().parse::<std::net::Ipv6Addr>() {
            return format!("[{address}]").parse();
        }
        let has_scheme =
            text.split_once('/').is_some_and(|(a, b)| a.ends_with(':') && b.starts_with('/'));
        let url =
            Url::parse(&format!("{}{}", if has_scheme { "" } else { "https://" }, text.trim()))
                .map_err(|error| miette!(help = EXAMPLE, "not a URL: {error}"))?;
        if url.scheme() != "https" {
            bail!(help = EXAMPLE, "the scheme {:?} is not https", url.scheme());
        }
        if !url.username().is_empty() || url.password().is_some() {
            bail!(help = EXAMPLE, "a user name or password in the URL is not supported");
        }
        let name = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            Some(Host::Domain(domain)) => domain.to_owned().try_into().ok(),
            None => None,
        };
        Ok(Self {
            name: name
                .ok_or_else(|| miette!(help = EXAMPLE, "the host is not a valid DNS name"))?,
            url,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

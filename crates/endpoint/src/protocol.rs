//! The versions of HTTP that the client and the server speak, with their names and ALPN
//! identifiers.

use std::fmt;
use std::str::FromStr;

use keyshare_basics::by_name;
use miette::{Report, Result};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

/// A version of HTTP, which also determines whether the transport is TCP or QUIC.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Protocol {
    /// HTTP/1.1 over TLS and TCP.
    #[default]
    Http1,
    /// HTTP/2 over TLS and TCP.
    Http2,
    /// HTTP/3 over QUIC.
    Http3,
}

impl Protocol {
    /// All three versions of HTTP, from the oldest to the newest.
    pub const ALL: [Self; 3] = [Self::Http1, Self::Http2, Self::Http3];

    /// Returns the protocol's name on the command line, in scenarios and in results, such as
    /// `http2`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) const fn alpn(self) -> &'static [u8] {
        match self {
            Self::Http1 => b"http/1.1",
            Self::Http2 => b"h2",
            Self::Http3 => b"h3",
        }
    }

    /// Returns whether this version of HTTP runs over QUIC and not over TCP.
    pub fn is_quic(self) -> bool {
        self == Self::Http3
    }
}

/// Writes the protocol's conventional name, such as `HTTP/1.1`.
impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Http1 => "HTTP/1.1",
            Self::Http2 => "HTTP/2",
            Self::Http3 => "HTTP/3",
        })
    }
}

impl FromStr for Protocol {
    type Err = Report;

    /// Parses a name such as `http2`, and also the names that browsers and ALPN use, such as
    /// `HTTP/2` and `h3`.
    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().replace(['/', ' '], "").as_str() {
            "http1" | "http1.1" | "h1" => Ok(Self::Http1),
            "http2" | "h2" => Ok(Self::Http2),
            "http3" | "h3" | "quic" => Ok(Self::Http3),
            _ => by_name("protocol", text, &Self::ALL, Self::name),
        }
    }
}

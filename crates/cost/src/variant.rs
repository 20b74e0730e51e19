//! One step with one remedy, or with none.

use keyshare_endpoint::{AddressValidation, Credentials, Flights, HandshakePlan, Protocol};
use serde::Serialize;

use crate::Step;

/// A way to make a handshake fit the window. They are reported in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// The server leaves out the certificates that clients do not need.
    ShorterChain,
    /// The side that overflows gets a larger initial window.
    Initcwnd,
    /// Over QUIC, the client pads its ClientHello, which raises the amplification limit.
    PaddedHello,
    /// Over QUIC, the client brings a token from an earlier visit, which lifts that limit.
    AddressToken,
    /// Over QUIC, a larger initial window lets more go at first only together with such a token.
    AddressTokenAndInitcwnd,
    /// Over QUIC, the server lifts that limit with a Retry, which takes a round trip of its own.
    Retry,
    /// The chain takes the next ML-DSA level that fits, or else the smallest.
    SmallerLevel,
    /// The server sends the leaf alone.
    NoIntermediate,
    /// Certificates are compressed with Brotli.
    Compression,
    /// The client resumes a session, so that no certificates are sent.
    Resumption,
}

/// One kind of handshake, which is one `[[tls]]` of a scenario.
pub(crate) struct Variant {
    pub(crate) step: Step,
    /// A larger window and a smaller level need no variant of their own, so they never stand here.
    pub(crate) remedy: Option<Remedy>,
    pub(crate) server: Credentials,
    pub(crate) client: Option<Credentials>,
    pub(crate) client_hello_bytes: u64,
    pub(crate) flights: Flights,
}

impl Variant {
    pub(crate) fn name(&self) -> String {
        let suffix = match self.remedy {
            Some(Remedy::ShorterChain) => ", shorter chain",
            Some(Remedy::NoIntermediate) => ", leaf only",
            Some(Remedy::Compression) => ", compressed",
            Some(Remedy::Resumption) => ", resumed",
            Some(Remedy::PaddedHello) => ", padded hello",
            Some(Remedy::AddressToken) => ", with a token",
            Some(Remedy::Retry) => ", after a Retry",
            Some(Remedy::Initcwnd | Remedy::AddressTokenAndInitcwnd | Remedy::SmallerLevel)
            | None => "",
        };
        format!("{}{suffix}", self.step.name())
    }

    pub(crate) fn validation(&self) -> AddressValidation {
        match self.remedy {
            Some(Remedy::AddressToken) => AddressValidation::Token,
            Some(Remedy::Retry) => AddressValidation::Retry,
            _ => AddressValidation::None,
        }
    }

    pub(crate) fn handshake(&self, protocol: Protocol) -> HandshakePlan<'_> {
        HandshakePlan {
            protocol,
            group: self.step.group(),
            client_hello_bytes: self.client_hello_bytes,
            server: &self.server,
            client: self.client.as_ref(),
            compression: self.remedy == Some(Remedy::Compression),
            resumption: self.remedy == Some(Remedy::Resumption),
        }
    }
}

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

impl Remedy {
    /// Whether it changes the handshake of a client that resumes, which is sent no certificates.
    pub(crate) fn applies_on_return(self) -> bool {
        matches!(self, Self::PaddedHello | Self::AddressToken | Self::Retry)
    }
}

/// One kind of handshake, which is one `[[tls]]` of a scenario.
pub(crate) struct Variant {
    pub(crate) step: Step,
    /// A larger window and a smaller level need no variant of their own, so they never stand here.
    pub(crate) remedy: Option<Remedy>,
    /// Whether the client resumes a session, be that as a remedy or as a part of the audience.
    pub(crate) resumes: bool,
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
            Some(Remedy::PaddedHello) => ", padded hello",
            Some(Remedy::AddressToken) => ", with a token",
            Some(Remedy::Retry) => ", after a Retry",
            Some(
                Remedy::Resumption
                | Remedy::Initcwnd
                | Remedy::AddressTokenAndInitcwnd
                | Remedy::SmallerLevel,
            )
            | None => "",
        };
        format!("{}{suffix}{}", self.step.name(), if self.resumes { ", resumed" } else { "" })
    }

    /// Whether this is the handshake of a client that returns to a server of `first_visit`. No
    /// certificates are sent then, so all steps with one key exchange are the same on the wire.
    pub(crate) fn is_return_of(&self, first_visit: &Self) -> bool {
        self.resumes
            && self.step.group() == first_visit.step.group()
            && self.remedy == first_visit.remedy.filter(|remedy| remedy.applies_on_return())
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
            resumption: self.resumes,
        }
    }
}

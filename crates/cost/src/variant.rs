//! Defines the ways to avoid the extra round trips of a handshake that overflows the initial
//! congestion window, such as certificate compression. Also defines the TLS configurations that
//! pair one of them with a post-quantum option, such as ML-DSA-44 certificates.

use keyshare_endpoint::{AddressValidation, Credentials, Flights, HandshakePlan, Protocol};
use serde::Serialize;

use crate::Step;

/// A way to make a handshake fit the initial window. Remedies are reported in the order in which
/// they are declared here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// The server leaves out the certificates that clients do not need.
    ShorterChain,
    /// The side whose flight overflows gets a larger initial congestion window.
    Initcwnd,
    /// Over QUIC, the client pads its ClientHello, which raises the amplification limit.
    PaddedHello,
    /// Over QUIC, the client presents an address validation token from an earlier connection, which
    /// lifts the server's anti-amplification limit.
    AddressToken,
    /// Over QUIC, the initial congestion window is enlarged and the client presents an address
    /// validation token. Without the token, the anti-amplification limit would make the larger
    /// window useless.
    AddressTokenAndInitcwnd,
    /// Over QUIC, the server validates the client's address with a Retry. That lifts the
    /// amplification limit, but itself takes a round trip.
    Retry,
    /// The chain uses a smaller ML-DSA parameter set: the largest one with which the handshake fits
    /// the initial window, or ML-DSA-44 if none fits.
    SmallerLevel,
    /// The server sends only its leaf certificate, with no intermediates.
    NoIntermediate,
    /// Certificates are compressed with Brotli.
    Compression,
    /// The client resumes a session, so that no certificates are sent.
    Resumption,
}

impl Remedy {
    /// Returns whether this way of avoiding round trips also changes a resumed handshake. A QUIC
    /// address token does. Certificate compression does not, because no certificates are sent.
    pub(crate) fn applies_when_resuming(self) -> bool {
        matches!(self, Self::PaddedHello | Self::AddressToken | Self::Retry)
    }
}

/// One TLS configuration that is evaluated: a choice of algorithms (such as ML-DSA-44 certificates)
/// with at most one change that avoids round trips (such as certificate compression). It becomes
/// one `[[tls]]` table in a scenario file for the network lab.
pub(crate) struct Variant {
    pub(crate) step: Step,
    /// The change, if any, that is tried in order to make the handshake fit the initial window. It
    /// is never a larger window, which is set on the emulated network. Nor is it a smaller ML-DSA
    /// parameter set, which is another value of `step`.
    pub(crate) remedy: Option<Remedy>,
    /// Whether the client resumes a session, either to make the handshake fit the initial window or
    /// to represent the share of clients that `--resumed` gives.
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

    /// Returns whether `self` is the handshake with which a client resumes after the full handshake
    /// `full`. A resumed handshake has no certificates, so full handshakes that differ only in
    /// their certificates have the same resumed handshake.
    pub(crate) fn is_resumption_of(&self, full: &Self) -> bool {
        self.resumes
            && self.step.group() == full.step.group()
            && self.remedy == full.remedy.filter(|remedy| remedy.applies_when_resuming())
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

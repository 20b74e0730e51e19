//! Defines the remedies, and the TLS variants that combine a migration step with a remedy.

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
    /// Over QUIC, the client presents an address token from an earlier connection, which lifts the
    /// amplification limit.
    AddressToken,
    /// Over QUIC, the initial window is enlarged and the client presents an address token. Without
    /// the token, the amplification limit would make the larger window useless.
    AddressTokenAndInitcwnd,
    /// Over QUIC, the server validates the client's address with a Retry. That lifts the
    /// amplification limit, but itself takes a round trip.
    Retry,
    /// The chain uses the largest smaller ML-DSA parameter set that fits, or the smallest if none
    /// fits.
    SmallerLevel,
    /// The server sends only its leaf certificate, with no intermediates.
    NoIntermediate,
    /// Certificates are compressed with Brotli.
    Compression,
    /// The client resumes a session, so that no certificates are sent.
    Resumption,
}

impl Remedy {
    /// Returns whether the remedy also changes a resumed handshake, in which no certificates are
    /// sent.
    pub(crate) fn applies_when_resuming(self) -> bool {
        matches!(self, Self::PaddedHello | Self::AddressToken | Self::Retry)
    }
}

/// One TLS configuration that is evaluated: a migration step with at most one remedy. It becomes
/// one `[[tls]]` table of a lab scenario.
pub(crate) struct Variant {
    pub(crate) step: Step,
    /// The remedy that is applied, if any. This is never a larger window, which is a setting of the
    /// path, nor a smaller ML-DSA level, which is another step.
    pub(crate) remedy: Option<Remedy>,
    /// Whether the client resumes a session, either as a remedy or because of `--resumed`.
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

    /// Returns whether this variant is the resumed handshake of a client whose full handshake was
    /// `full`. A resumed handshake has no certificates, so all steps with the same key exchange
    /// share one.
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

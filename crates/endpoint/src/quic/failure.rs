//! Classifies and explains why a QUIC connection ended.

use keyshare_basics::printable;
use miette::{Report, miette};
use quinn::{ConnectionError, TransportErrorCode};

use super::Observation;
use crate::explain::SEE_ITS_LOG;

/// The reason why a QUIC connection failed. TLS errors are a separate variant, so that they get the
/// same explanation as over TCP.
pub(crate) enum Failure {
    Tls(rustls::Error),
    Timeout,
    Other(Report),
}

impl Failure {
    pub(crate) fn of(error: &ConnectionError, observation: &Observation) -> Self {
        if let Some(local_error) = observation.local_error() {
            return Self::Tls(local_error);
        }
        let (cause, help) = match error {
            ConnectionError::TimedOut => return Self::Timeout,
            ConnectionError::ConnectionClosed(close) => match alert_in(close.error_code) {
                Some(alert) => return Self::Tls(rustls::Error::AlertReceived(alert.into())),
                None if close.error_code == TransportErrorCode::CONNECTION_REFUSED => (
                    "the peer refused the connection".into(),
                    "it may be stopping or full, so try again later",
                ),
                None => (closed(close.error_code.into(), &close.reason), SEE_ITS_LOG),
            },
            ConnectionError::ApplicationClosed(close) => {
                (closed(close.error_code.into(), &close.reason), SEE_ITS_LOG)
            }
            ConnectionError::VersionMismatch => (
                "the peer does not speak QUIC version 1".into(),
                "enable that version on the peer, or leave out --http3",
            ),
            ConnectionError::Reset => {
                ("the peer reset the connection".into(), "it may have restarted, so try again")
            }
            ConnectionError::TransportError(fault) => (
                format!("the peer broke the rules of QUIC: {}", printable(&fault.to_string())),
                "the peer, or something on the path, is faulty; leave out --http3",
            ),
            ConnectionError::LocallyClosed => (
                "the peer broke the rules of HTTP/3, so we closed the connection".into(),
                "the peer is faulty; leave out --http3",
            ),
            ConnectionError::CidsExhausted => {
                ("too many QUIC connections are open".into(), "open fewer at once")
            }
        };
        Self::Other(miette!(help = help, "{cause}"))
    }
}

/// Returns the TLS alert that a QUIC error code stands for, if the code is in the range 0x100 to
/// 0x1ff (RFC 9001, section 4.8).
fn alert_in(code: TransportErrorCode) -> Option<u8> {
    u64::from(code).checked_sub(0x100)?.try_into().ok()
}

fn closed(code: u64, reason: &[u8]) -> String {
    let reason = printable(&String::from_utf8_lossy(reason));
    let said = if reason.is_empty() { reason } else { format!(", saying \"{reason}\"") };
    let is_orderly = code == 0 || code == h3::error::Code::H3_NO_ERROR.value();
    let error = if is_orderly { String::new() } else { format!(" with error {code:#x}") };
    format!("the peer closed the connection{error}{said}")
}

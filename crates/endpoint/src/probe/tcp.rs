//! Makes one of the probe's TLS 1.3 handshakes over TCP, without sending any application data.

use std::io;
use std::time::Duration;

use miette::{IntoDiagnostic, Result};
use rustls::{ClientConnection, Error};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::diagnosis::HandshakeFailure;
use super::offer::{Attempt, Offer};
use super::recording_verifier::RecordingVerifier;
use super::records::Records;

/// How long the probe waits for a server to close its side of a connection, so that the server does
/// not see two of the probe's connections at once.
pub(super) const CLOSE_TIMEOUT: Duration = Duration::from_millis(250);
pub(super) const IS_IT_TLS: &str =
    "check that the port speaks TLS, and any firewall on the way; or raise --timeout";

/// Makes one TLS 1.3 handshake on `stream`. If `pause` is set, the ClientHello is sent in three
/// pieces with that pause between them, split inside the record header and in the middle.
pub(super) async fn attempt(
    stream: TcpStream,
    offer: &Offer,
    pause: Option<Duration>,
    time_limit: Duration,
) -> Result<Attempt> {
    let (config, recorder) = offer.configuration()?;
    let tls = ClientConnection::new(config, offer.name.clone()).into_diagnostic()?;
    let mut link =
        Link { stream, tls, recorder: &recorder, records: Records::default(), tls_error: None };

    let ending = timeout(time_limit + 2 * pause.unwrap_or_default(), link.handshake(pause)).await;
    let failure = match (&link.tls_error, &ending) {
        _ if !link.tls.is_handshaking() => None,
        (Some(tls_error), _) => Some(HandshakeFailure::of_tls(tls_error)),
        (None, Ok(Err(error))) => Some(HandshakeFailure::closed(error)),
        (None, _) => Some(HandshakeFailure::timed_out(time_limit, IS_IT_TLS)),
    };
    let failure = HandshakeFailure::of_other_protocol(&link.records.opening).or(failure);
    // A server that requires a client certificate sends its alert only after the client's Finished.
    let may_reject = failure.is_none() && link.records.flight.asks_for_certificate;
    if ending.is_ok() {
        drop(timeout(if may_reject { time_limit } else { CLOSE_TIMEOUT }, link.close()).await);
    }
    Ok(Attempt {
        needs_certificate: may_reject && matches!(link.tls_error, Some(Error::AlertReceived(_))),
        flight: link.records.flight,
        signature_check: recorder.signature_check.get().cloned(),
        failure,
    })
}

/// A TLS connection on which the probe does the I/O for rustls, in order to choose packet
/// boundaries and to keep reading after rustls has reported an error.
struct Link<'a> {
    stream: TcpStream,
    tls: ClientConnection,
    recorder: &'a RecordingVerifier,
    records: Records,
    tls_error: Option<Error>,
}

impl Link<'_> {
    async fn handshake(&mut self, pause: Option<Duration>) -> io::Result<()> {
        if let Some(pause) = pause {
            let bytes = self.outgoing()?;
            let middle = bytes.len() / 2;
            for piece in [&bytes[..3], &bytes[3..middle]] {
                self.stream.write_all(piece).await?;
                sleep(pause).await;
            }
            self.stream.write_all(&bytes[middle..]).await?;
        }
        while self.tls.is_handshaking() && self.tls_error.is_none() {
            self.send().await?;
            self.receive().await?;
        }
        while self.recorder.server_secret().is_some() && !self.records.have_ended() {
            self.receive().await?;
        }
        Ok(())
    }

    /// Sends the client's Finished or alert, and then reads until the server closes the connection.
    async fn close(&mut self) -> io::Result<()> {
        self.tls.send_close_notify();
        self.send().await?;
        // The error is ignored because a server's alert can still be read after it has reset the
        // connection.
        drop(self.stream.shutdown().await);
        loop {
            self.receive().await?;
        }
    }

    fn outgoing(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while self.tls.wants_write() {
            self.tls.write_tls(&mut bytes)?;
        }
        Ok(bytes)
    }

    async fn send(&mut self) -> io::Result<()> {
        let bytes = self.outgoing()?;
        self.stream.write_all(&bytes).await
    }

    async fn receive(&mut self) -> io::Result<()> {
        let mut buffer = [0; 4096];
        let length = self.stream.read(&mut buffer).await?;
        if length == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // rustls reads first, because it derives the secret that decrypts the records after the
        // ServerHello.
        let mut rest = &buffer[..length];
        while self.tls_error.is_none() && !rest.is_empty() {
            self.tls_error = match self.tls.read_tls(&mut rest) {
                Ok(0) => break,
                Ok(_) => self.tls.process_new_packets().err(),
                Err(_buffer_is_full) => {
                    Some(rustls::InvalidMessage::HandshakePayloadTooLarge.into())
                }
            };
        }
        if !self.records.have_ended() {
            self.records.add(&buffer[..length], self.recorder.server_secret());
        }
        Ok(())
    }
}

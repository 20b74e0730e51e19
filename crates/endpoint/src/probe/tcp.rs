//! One TLS 1.3 handshake over TCP, which carries no request.

use std::io;
use std::time::Duration;

use miette::{IntoDiagnostic, Result};
use rustls::{ClientConnection, Error};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::diagnosis::Setback;
use super::offer::{Attempt, Offer};
use super::records::Records;
use super::witness::Witness;

/// A server gets this long to close its side, so that it never sees two of our connections.
pub(super) const PARTING: Duration = Duration::from_millis(250);
pub(super) const IS_IT_TLS: &str =
    "check that the port speaks TLS, and any firewall on the way; or raise --timeout";

/// With a `pause`, the ClientHello is cut inside the record header and in the middle.
pub(super) async fn attempt(
    stream: TcpStream,
    offer: &Offer,
    pause: Option<Duration>,
    patience: Duration,
) -> Result<Attempt> {
    let (config, witness) = offer.configuration()?;
    let tls = ClientConnection::new(config, offer.name.clone()).into_diagnostic()?;
    let mut link =
        Link { stream, tls, witness: &witness, records: Records::default(), objection: None };

    let ending = timeout(patience + 2 * pause.unwrap_or_default(), link.handshake(pause)).await;
    let setback = match (&link.objection, &ending) {
        _ if !link.tls.is_handshaking() => None,
        (Some(objection), _) => Some(Setback::of_tls(objection)),
        (None, Ok(Err(error))) => Some(Setback::closed(error)),
        (None, _) => Some(Setback::silence(patience, IS_IT_TLS)),
    };
    let setback = Setback::of_other_protocol(&link.records.opening).or(setback);
    // A server that needs a client certificate objects only after our Finished.
    let may_object = setback.is_none() && link.records.flight.asks_for_certificate;
    if ending.is_ok() {
        drop(timeout(if may_object { patience } else { PARTING }, link.part()).await);
    }
    Ok(Attempt {
        needs_certificate: may_object && matches!(link.objection, Some(Error::AlertReceived(_))),
        flight: link.records.flight,
        proof: witness.proof.get().cloned(),
        setback,
    })
}

/// Drives rustls by hand, to decide where the packets end and to read on where rustls gives up.
struct Link<'a> {
    stream: TcpStream,
    tls: ClientConnection,
    witness: &'a Witness,
    records: Records,
    objection: Option<Error>,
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
        while self.tls.is_handshaking() && self.objection.is_none() {
            self.send().await?;
            self.receive().await?;
        }
        while self.witness.server_secret().is_some() && !self.records.have_ended() {
            self.receive().await?;
        }
        Ok(())
    }

    /// Sends our Finished or our alert, and reads until the server has closed too.
    async fn part(&mut self) -> io::Result<()> {
        self.tls.send_close_notify();
        self.send().await?;
        // The server may have reset the connection already, and its alert can still be read.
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
        // rustls goes first, since the ServerHello gives it the secret for the records after that.
        let mut rest = &buffer[..length];
        while self.objection.is_none() && !rest.is_empty() {
            self.objection = match self.tls.read_tls(&mut rest) {
                Ok(0) => break,
                Ok(_) => self.tls.process_new_packets().err(),
                Err(_buffer_is_full) => {
                    Some(rustls::InvalidMessage::HandshakePayloadTooLarge.into())
                }
            };
        }
        if !self.records.have_ended() {
            self.records.add(&buffer[..length], self.witness.server_secret());
        }
        Ok(())
    }
}

//! One handshake that carries no request.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use miette::{IntoDiagnostic, Report, Result};
use rustls::pki_types::CertificateDer;
use rustls::{ClientConnection, Error};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::witness::Witness;
use super::{ClientCertificate, Outcome};
use crate::client::{configuration, dial};
use crate::{Group, Negotiated, Target, TlsOptions, explain};

/// Long enough for each piece to be read alone.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hello {
    Whole,
    /// Cut inside the record header, and in the middle.
    Split,
}

pub(super) struct Finished {
    pub(super) negotiated: Negotiated,
    pub(super) chain: Vec<CertificateDer<'static>>,
    pub(super) ocsp_response: Vec<u8>,
    pub(super) client_certificate: ClientCertificate,
}

pub(super) type Attempt = Result<Finished, (Outcome, Report)>;

/// The outer error is ours; the inner is the server's.
pub(super) async fn attempt(
    stream: TcpStream,
    target: &Target,
    groups: &[Group],
    hello: Hello,
    patience: Duration,
) -> Result<Attempt> {
    let provider = TlsOptions::default().crypto(groups);
    let witness = Arc::new(Witness::new(provider.signature_verification_algorithms));
    let mut config = configuration(provider, witness.clone())?;
    config.client_auth_cert_resolver = witness.clone();
    // As a browser does; a server that has only HTTP/2 would refuse us otherwise.
    config.alpn_protocols.insert(0, b"h2".to_vec());
    let tls = ClientConnection::new(config.into(), target.name.clone()).into_diagnostic()?;

    let mut link = Link { stream, tls };
    let pauses = if hello == Hello::Split { 2 * PAUSE } else { Duration::ZERO };
    match dial::within(patience + pauses, link.handshake(hello)).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => return Ok(Err((outcome(&error), explain::connect_failure(&error)))),
        Err(silence) => return Ok(Err((Outcome::NoAnswer, silence))),
    }
    let asked = witness.asked_for_certificate.load(Ordering::Relaxed);
    let goodbye = dial::within(patience, link.goodbye(asked)).await;
    Ok(Ok(Finished {
        negotiated: Negotiated::of(&link.tls),
        chain: link.tls.peer_certificates().unwrap_or_default().to_vec(),
        ocsp_response: witness.ocsp_response.get().cloned().unwrap_or_default(),
        client_certificate: match goodbye {
            _ if !asked => ClientCertificate::NotRequested,
            Ok(Err(error)) if outcome(&error) == Outcome::Refused => ClientCertificate::Required,
            _ => ClientCertificate::Requested,
        },
    }))
}

fn outcome(error: &io::Error) -> Outcome {
    match explain::tls_error(error) {
        Some(error) if explain::is_older_tls(error) => Outcome::OlderTls,
        Some(Error::AlertReceived(_)) => Outcome::Refused,
        Some(_) => Outcome::Failed,
        None => Outcome::Closed,
    }
}

/// Drives rustls by hand, to decide where the packets end.
struct Link {
    stream: TcpStream,
    tls: ClientConnection,
}

impl Link {
    async fn handshake(&mut self, hello: Hello) -> io::Result<()> {
        if hello == Hello::Split {
            let bytes = self.outgoing()?;
            let middle = bytes.len() / 2;
            for piece in [&bytes[..3], &bytes[3..middle]] {
                self.stream.write_all(piece).await?;
                tokio::time::sleep(PAUSE).await;
            }
            self.stream.write_all(&bytes[middle..]).await?;
        }
        while self.tls.is_handshaking() {
            self.send().await?;
            self.receive().await?;
        }
        Ok(())
    }

    /// Sends our Finished and closes. A server that needs a client certificate objects only now.
    async fn goodbye(&mut self, await_objection: bool) -> io::Result<()> {
        self.tls.send_close_notify();
        self.send().await?;
        while await_objection && self.tls.wants_read() {
            self.receive().await?;
        }
        Ok(())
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
        let mut rest = &buffer[..length];
        loop {
            if self.tls.read_tls(&mut rest)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            self.tls.process_new_packets().map_err(io::Error::other)?;
            if rest.is_empty() {
                return Ok(());
            }
        }
    }
}

//! A client's connection, from the end of the handshake on.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Empty};
use hyper::Request;
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::header::HOST;
use hyper_util::rt::TokioIo;
use keyshare_basics::milliseconds;
use miette::{Context, IntoDiagnostic, Report, Result, miette};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::client::TlsStream;

use super::Target;
use super::dial::within;
use crate::metered::Metered;
use crate::{Group, Negotiated, explain};

/// Enough to read what has arrived already.
const LAST_READ: Duration = Duration::from_millis(50);

/// A finished handshake. Its bytes are TLS records, without TCP and IP headers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handshake {
    /// What it settled on.
    #[serde(flatten)]
    pub negotiated: Negotiated,
    /// Until TCP was connected.
    pub connect_ms: f64,
    /// Until the client could send its request.
    pub handshake_ms: f64,
    /// By the client.
    pub handshake_bytes_sent: u64,
    /// By the client.
    pub handshake_bytes_received: u64,
    /// The DER bytes of the server's certificates.
    pub chain_bytes: u64,
}

/// A finished request.
#[derive(Clone, Debug, Serialize)]
pub struct Transfer {
    /// The HTTP status.
    pub status: u16,
    /// The length of the body.
    pub body_bytes: u64,
    /// Until the response's headers had arrived.
    pub headers_ms: f64,
    /// Until the last byte of the body.
    pub ttlb_ms: f64,
    /// On the whole connection, handshake included.
    pub bytes_sent: u64,
    /// On the whole connection, handshake included.
    pub bytes_received: u64,
}

/// One request, from its connect to its last byte.
#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    /// How the handshake went.
    #[serde(flatten)]
    pub handshake: Handshake,
    /// The client's key share in the negotiated group.
    pub client_share_bytes: usize,
    /// The server's key share.
    pub server_share_bytes: usize,
    /// How the request went.
    #[serde(flatten)]
    pub transfer: Transfer,
}

/// A connection that is ready for a request.
pub struct Connection {
    stream: TlsStream<Metered>,
    start: Instant,
    patience: Duration,
    handshake: Handshake,
}

impl Connection {
    pub(super) fn new(
        stream: TlsStream<Metered>,
        start: Instant,
        connected: Duration,
        patience: Duration,
    ) -> Self {
        let handshake_ms = milliseconds(start.elapsed());
        let (Metered { meter, .. }, tls) = stream.get_ref();
        let handshake = Handshake {
            negotiated: Negotiated::of(tls),
            connect_ms: milliseconds(connected),
            handshake_ms,
            handshake_bytes_sent: meter.sent(),
            handshake_bytes_received: meter.received(),
            chain_bytes: tls
                .peer_certificates()
                .into_iter()
                .flatten()
                .map(|der| der.len() as u64)
                .sum(),
        };
        Self { stream, start, patience, handshake }
    }

    /// How the handshake went.
    pub fn handshake(&self) -> &Handshake {
        &self.handshake
    }

    pub(super) fn exchange(&self, transfer: Transfer) -> Exchange {
        let group = Group::negotiated(self.stream.get_ref().1);
        let [client_share_bytes, server_share_bytes] = group.map_or([0; 2], Group::share_bytes);
        let handshake = self.handshake.clone();
        Exchange { handshake, client_share_bytes, server_share_bytes, transfer }
    }

    /// Requests `target` and streams the body to `sink`.
    pub async fn get<W: Write + ?Sized>(
        &mut self,
        target: &Target,
        sink: &mut W,
    ) -> Result<Transfer> {
        let error = match self.request(target, sink).await {
            Ok(transfer) => return Ok(transfer),
            Err(error) => error,
        };
        // In TLS 1.3 the verdict on our certificate comes after our side of the handshake is
        // over. hyper may lose that alert, or meet a reset before it reads it.
        drop(within(LAST_READ, self.stream.read(&mut [0])).await);
        Err(match self.stream.get_mut().1.process_new_packets() {
            Err(alert @ rustls::Error::AlertReceived(_)) => explain::refusal(&alert),
            _ => error,
        })
    }

    async fn request<W: Write + ?Sized>(
        &mut self,
        target: &Target,
        sink: &mut W,
    ) -> Result<Transfer> {
        let (stream, start, patience) = (&mut self.stream, self.start, self.patience);
        let meter = Arc::clone(&stream.get_ref().0.meter);
        let request = Request::get(target.path_and_query())
            .header(HOST, target.host_header())
            .header(hyper::header::USER_AGENT, "keyshare")
            .body(Empty::<Bytes>::new())
            .into_diagnostic()?;
        let (mut sender, driver) =
            http1::handshake(TokioIo::new(stream)).await.map_err(http_failure)?;

        let exchange = async move {
            let mut response =
                within(patience, sender.send_request(request)).await?.map_err(http_failure)?;
            let headers_ms = milliseconds(start.elapsed());
            let (mut body_bytes, mut ttlb_ms) = (0, headers_ms);
            while let Some(frame) = within(patience, response.frame()).await? {
                if let Some(data) = frame.map_err(http_failure)?.data_ref() {
                    ttlb_ms = milliseconds(start.elapsed());
                    body_bytes += data.len() as u64;
                    sink.write_all(data)
                        .and_then(|()| sink.flush())
                        .into_diagnostic()
                        .wrap_err("cannot save the body")?;
                }
            }
            let (bytes_sent, bytes_received) = (meter.sent(), meter.received());
            Ok(Transfer {
                status: response.status().as_u16(),
                body_bytes,
                headers_ms,
                ttlb_ms,
                bytes_sent,
                bytes_received,
            })
        };
        let drive = async {
            // Its failures reach `exchange`. How the connection ends is the caller's choice.
            drop(driver.without_shutdown().await);
            std::future::pending().await
        };
        tokio::select! {
            transfer = exchange => transfer,
            never = drive => never,
        }
    }

    /// Says goodbye. What was measured stands, whether or not the server hears it.
    pub async fn close(mut self) {
        drop(within(self.patience, self.stream.shutdown()).await);
    }

    /// Says goodbye in TLS alone. A FIN from us would hold our port in TIME_WAIT.
    pub(super) async fn leave(mut self) {
        self.stream.get_mut().1.send_close_notify();
        drop(within(self.patience, self.stream.flush()).await);
    }

    /// Resets the connection, so that neither end has anything left to send again.
    pub fn abort(self) -> Result<()> {
        self.stream.get_ref().0.stream.set_zero_linger().into_diagnostic()
    }
}

fn http_failure(error: hyper::Error) -> Report {
    let cause =
        std::error::Error::source(&error).map(|cause| format!(": {cause}")).unwrap_or_default();
    miette!(
        help = "check that the server speaks HTTP/1.1, and see its log",
        "the request failed: {error}{cause}"
    )
}

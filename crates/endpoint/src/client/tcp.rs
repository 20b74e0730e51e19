//! Sends the client's HTTP/1.1 or HTTP/2 requests over an established TLS connection on TCP.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use keyshare_basics::milliseconds;
use miette::{IntoDiagnostic, Report, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Mutex;
use tokio_rustls::client::TlsStream;

use super::connection::Link;
use super::dial::within;
use super::request::{self, MAX_HEADER_BYTES, Reception};
use super::shared_stream::SharedStream;
use super::{Connection, Handshake, Target};
use crate::body::Body;
use crate::metered::{Meter, Metered};
use crate::negotiated::Settled;
use crate::{Protocol, explain, windows};

/// How long the client waits, after a failed request, to read a TLS alert that has already arrived.
const LAST_READ: Duration = Duration::from_millis(50);
/// The most header fields that an HTTP/1.1 response may have. hyper's default of 100 is too low for
/// some real sites.
const MAX_HEADERS: usize = 1000;

/// The client's side of an HTTP/1.1 or HTTP/2 connection. Dropping this value closes the socket.
pub(super) struct Tcp {
    stream: SharedStream,
    meter: Arc<Meter>,
    http: Http,
}

enum Http {
    /// The connection uses HTTP/1.1, so requests take turns by locking the mutex. The flag is true
    /// if the previous request ran to completion.
    One(Mutex<bool>),
    Two(http2::SendRequest<Body>),
}

impl Tcp {
    /// Records the times and byte counts of a TLS handshake that has just finished, and starts
    /// `protocol`.
    pub(super) async fn over(
        stream: TlsStream<Metered>,
        protocol: Protocol,
        start: Instant,
        connected: Duration,
        time_limit: Duration,
    ) -> Result<Connection> {
        let handshake_ms = milliseconds(start.elapsed());
        let (Metered { meter, .. }, tls) = stream.get_ref();
        let Settled { negotiated, group, peer_chain_bytes } = Settled::of(tls);
        let handshake = Handshake {
            negotiated,
            connect_ms: milliseconds(connected),
            handshake_ms,
            handshake_bytes_sent: meter.sent(),
            handshake_bytes_received: meter.received(),
            chain_bytes: peer_chain_bytes,
            tls_flights: None,
        };
        // A server that ignores ALPN speaks HTTP/1.1.
        if protocol == Protocol::Http2 && tls.alpn_protocol() != Some(protocol.alpn()) {
            return Err(explain::protocol_refused(protocol));
        }
        let meter = meter.clone();
        let stream = SharedStream::new(stream);
        let http = match protocol {
            Protocol::Http2 => Http::Two(within(time_limit, start_http_2(stream.clone())).await??),
            _ => Http::One(Mutex::new(true)),
        };
        let link = Link::Tcp(Self { stream, meter, http });
        Ok(Connection { link, start, time_limit, handshake, group })
    }

    pub(super) fn protocol(&self) -> Protocol {
        match self.http {
            Http::One(_) => Protocol::Http1,
            Http::Two(_) => Protocol::Http2,
        }
    }

    /// Returns the bytes of TLS records on this connection so far, as `[sent, received]`.
    pub(super) fn bytes(&self) -> [u64; 2] {
        [self.meter.sent(), self.meter.received()]
    }

    pub(super) async fn request<W: Write + ?Sized>(
        &self,
        target: &Target,
        upload_bytes: u64,
        reception: &mut Reception<'_, W>,
    ) -> Result<()> {
        let request = request::to(target, self.protocol(), upload_bytes)?;
        match &self.http {
            Http::One(turn) => {
                let mut is_between_requests = turn.lock().await;
                ensure!(
                    std::mem::take(&mut *is_between_requests),
                    help = "open another connection",
                    "an earlier request on this HTTP/1.1 connection did not finish"
                );
                if let Err(error) = self.request_in_http_1(request, reception).await {
                    return Err(self.alert().await.unwrap_or(error));
                }
                *is_between_requests = true;
                Ok(())
            }
            Http::Two(sender) => {
                let response = sender.clone().send_request(request);
                match receive(response, Protocol::Http2, reception).await {
                    // Reading an alert is safe only on a closed connection. Otherwise the read
                    // would take bytes from hyper's task.
                    Err(error) if sender.is_closed() => Err(self.alert().await.unwrap_or(error)),
                    result => result.map_err(|error| self.alert_so_far().unwrap_or(error)),
                }
            }
        }
    }

    async fn request_in_http_1<W: Write + ?Sized>(
        &self,
        request: Request<Body>,
        reception: &mut Reception<'_, W>,
    ) -> Result<()> {
        let (mut sender, driver) = http1::Builder::new()
            .max_headers(MAX_HEADERS)
            .handshake(TokioIo::new(self.stream.clone()))
            .await
            .map_err(|error| explain::request_failure(&error, Protocol::Http1))?;
        let response = sender.send_request(request);
        let drive = async {
            // The driver's errors also reach the response future. The caller decides how to close
            // the connection.
            drop(driver.without_shutdown().await);
            std::future::pending().await
        };
        tokio::select! {
            received = receive(response, Protocol::Http1, reception) => received,
            never = drive => never,
        }
    }

    /// Reads and explains any TLS alert that the server has sent. In TLS 1.3 a server rejects a
    /// client certificate only after the client's handshake has finished, and hyper may lose that
    /// alert or see a TCP reset first.
    async fn alert(&self) -> Option<Report> {
        drop(within(LAST_READ, self.stream.clone().read(&mut [0])).await);
        self.alert_so_far()
    }

    fn alert_so_far(&self) -> Option<Report> {
        match self.stream.with(|stream| stream.get_mut().1.process_new_packets())? {
            Err(alert @ rustls::Error::AlertReceived(_)) => Some(explain::refusal(&alert)),
            _ => None,
        }
    }

    pub(super) async fn close(mut self) {
        drop(self.stream.shutdown().await);
    }

    /// Sends TLS close_notify but no TCP FIN, because a FIN would hold the local port in TIME_WAIT.
    pub(super) async fn close_without_fin(mut self) {
        self.stream.with(|stream| stream.get_mut().1.send_close_notify());
        drop(self.stream.flush().await);
    }

    pub(super) fn reset(self) -> Result<()> {
        let lingerless = self.stream.with(|stream| stream.get_ref().0.stream.set_zero_linger());
        lingerless.unwrap_or(Ok(())).into_diagnostic()
    }
}

impl Drop for Tcp {
    fn drop(&mut self) {
        self.stream.close();
    }
}

async fn start_http_2(stream: SharedStream) -> Result<http2::SendRequest<Body>> {
    let (sender, driver) = http2::Builder::new(TokioExecutor::new())
        .initial_stream_window_size(windows::STREAM_BYTES)
        .initial_connection_window_size(windows::CONNECTION_BYTES)
        .max_header_list_size(MAX_HEADER_BYTES)
        .handshake(TokioIo::new(stream))
        .await
        .map_err(|error| explain::request_failure(&error, Protocol::Http2))?;
    tokio::spawn(driver);
    Ok(sender)
}

async fn receive<W: Write + ?Sized>(
    response: impl Future<Output = hyper::Result<Response<Incoming>>>,
    protocol: Protocol,
    reception: &mut Reception<'_, W>,
) -> Result<()> {
    let (time_limit, explained) =
        (reception.time_limit, |error| explain::request_failure(&error, protocol));
    let mut response = within(time_limit, response).await?.map_err(explained)?;
    reception.headers_arrived(response.status());
    let stated = request::stated_length(response.headers());
    while let Some(frame) = within(time_limit, response.frame()).await? {
        let frame =
            frame.map_err(|error| explain::body_failure(&error, reception.body_bytes(), stated))?;
        if let Some(data) = frame.data_ref() {
            reception.data_arrived(data)?;
        }
    }
    Ok(())
}

//! Sends the client's HTTP/3 requests over an established QUIC connection.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use h3::client::{RequestStream, SendRequest};
use h3::error::{Code, StreamError};
use hyper::body::{Buf, Bytes};
use keyshare_basics::milliseconds;
use miette::{Report, Result, ensure, miette};

use super::connection::Link;
use super::dial::within;
use super::request::{self, MAX_HEADER_BYTES, Reception};
use super::{Connection, Handshake, Target};
use crate::body::Body;
use crate::quic::{self, Failure, Observation, Watch};
use crate::{Protocol, QuicSettings, explain};

/// The longest wait, in milliseconds, for quinn's background task to send CONNECTION_CLOSE.
const CLOSE_TIMEOUT_MS: u32 = 50;
const MAX_EMPTY_FRAMES: u32 = 32;
const SEE_ITS_LOG: &str = "see the server's log, or leave out --http3";

type Stream = RequestStream<h3_quinn::BidiStream<Bytes>, Bytes>;

/// The client's side of an HTTP/3 connection. Dropping this value closes the connection.
pub(super) struct Http3 {
    connection: quinn::Connection,
    sender: SendRequest<h3_quinn::OpenStreams, Bytes>,
    observation: Observation,
    /// The number of response body chunks that have been read, on all streams together.
    chunks_read: Arc<AtomicU64>,
    _watch: Option<Watch>,
}

impl Http3 {
    /// Records the times and byte counts of a QUIC handshake that has just finished, and starts
    /// HTTP/3.
    pub(super) async fn over(
        connection: quinn::Connection,
        observation: Observation,
        settings: &QuicSettings,
        time_limit: Duration,
    ) -> Result<Connection> {
        let (now, stats, _watch) =
            (Instant::now(), connection.stats(), settings.watch(&connection));
        let (start, settled) = Option::zip(observation.began(), observation.settled())
            .ok_or_else(|| miette!("QUIC reported a connection before TLS had finished"))?;
        let handshake = Handshake {
            negotiated: settled.negotiated,
            connect_ms: 0.,
            handshake_ms: milliseconds(now - start),
            handshake_bytes_sent: stats.udp_tx.bytes,
            handshake_bytes_received: stats.udp_rx.bytes,
            chain_bytes: settled.peer_chain_bytes,
            tls_flights: merge_retry_flights(&observation.flights()),
        };

        let mut builder = h3::client::builder();
        // GREASE frames have a random length, which would make the byte counts vary between
        // connections.
        builder.send_grease(false).max_field_section_size(MAX_HEADER_BYTES.into());
        let started =
            within(time_limit, builder.build(h3_quinn::Connection::new(connection.clone())));
        let (mut driver, sender) = started.await?.map_err(|_| match connection.close_reason() {
            Some(reason) => failure(&reason, &observation),
            None => miette!(help = SEE_ITS_LOG, "the server did not let HTTP/3 start"),
        })?;
        tokio::spawn(async move { driver.wait_idle().await });
        tokio::spawn(quic::unblock_handshake(connection.clone()));
        let chunks_read = Arc::<AtomicU64>::default();
        tokio::spawn(close_if_flooded(connection.clone(), chunks_read.clone()));
        let link = Link::Quic(Self { connection, sender, observation, chunks_read, _watch });
        Ok(Connection { link, start, time_limit, handshake, group: settled.group })
    }

    /// Returns the bytes of UDP payload on this connection so far, as `[sent, received]`.
    pub(super) fn bytes(&self) -> [u64; 2] {
        let stats = self.connection.stats();
        [stats.udp_tx.bytes, stats.udp_rx.bytes]
    }

    pub(super) async fn request<W: Write + ?Sized>(
        &self,
        target: &Target,
        upload_bytes: u64,
        reception: &mut Reception<'_, W>,
    ) -> Result<()> {
        let (time_limit, explained) = (reception.time_limit, |error| self.explain(error));
        let (head, body) = request::to(target, Protocol::Http3, upload_bytes)?.into_parts();
        let (head, mut sender) = (hyper::Request::from_parts(head, ()), self.sender.clone());
        let mut stream = within(time_limit, sender.send_request(head)).await?.map_err(explained)?;
        // A server may stop an upload and still respond. Any other error recurs when the response
        // is read.
        drop(within(time_limit, upload(&mut stream, body)).await?);

        let response = loop {
            let response = within(time_limit, stream.recv_response()).await?.map_err(explained)?;
            if !response.status().is_informational() {
                break response;
            }
        };
        reception.headers_arrived(response.status());
        // h3 returns `None` both for an empty DATA frame and at the end of the body, so only a long
        // run of `None` is taken for the end.
        let mut ends_in_a_row = 0;
        while ends_in_a_row < MAX_EMPTY_FRAMES {
            ends_in_a_row += 1;
            if let Some(mut data) =
                within(time_limit, stream.recv_data()).await?.map_err(explained)?
            {
                ends_in_a_row = 0;
                self.chunks_read.fetch_add(1, Relaxed);
                reception.data_arrived(&data.copy_to_bytes(data.remaining()))?;
            }
        }
        // Unlike hyper, h3 does not check a body against its Content-Length.
        let stated = request::stated_length(response.headers());
        let received = reception.body_bytes();
        if let Some(stated) = stated.filter(|_| response.status() != 304) {
            ensure!(
                stated == received,
                help = SEE_ITS_LOG,
                "the request failed: the body has {received} bytes, and not the stated {stated}"
            );
        }
        Ok(())
    }

    /// Closes the connection, and waits until CONNECTION_CLOSE has been sent but not for a reply.
    pub(super) async fn close(self) {
        let datagrams_sent = || self.connection.stats().udp_tx.datagrams;
        let (before, was_open) = (datagrams_sent(), self.connection.close_reason().is_none());
        quic::close(&self.connection);
        tokio::task::yield_now().await;
        for _ in 0..CLOSE_TIMEOUT_MS {
            if !was_open || datagrams_sent() > before {
                break;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    fn explain(&self, error: StreamError) -> Report {
        if let Some(reason) = self.connection.close_reason() {
            return failure(&reason, &self.observation);
        }
        let cause = match error {
            StreamError::RemoteTerminate { code, .. } => {
                format!("the server cancelled it with code {:#x}", code.value())
            }
            StreamError::RemoteClosing { .. } => "the server takes no more requests".into(),
            StreamError::HeaderTooBig { actual_size, max_size, .. } => {
                format!("headers of {actual_size} bytes are over the limit of {max_size}")
            }
            _ => "the server's answer is not valid HTTP/3".into(),
        };
        miette!(help = SEE_ITS_LOG, "the request failed: {cause}")
    }
}

impl Drop for Http3 {
    fn drop(&mut self) {
        quic::close(&self.connection);
    }
}

/// Closes the connection if the server sends tens of megabytes without any response body. The limit
/// is needed because h3 buffers every frame except DATA in full, whatever length the frame claims.
async fn close_if_flooded(connection: quinn::Connection, chunks_read: Arc<AtomicU64>) {
    const MAX_STREAM_FRAMES: u64 = 50_000;
    const POLL: Duration = Duration::from_millis(250);
    let (mut chunks_before, mut frames_before) = (0, 0);
    while tokio::time::timeout(POLL, connection.closed()).await.is_err() {
        let (chunks, frames) = (chunks_read.load(Relaxed), connection.stats().frame_rx.stream);
        if chunks > chunks_before {
            (chunks_before, frames_before) = (chunks, frames);
        } else if frames - frames_before > MAX_STREAM_FRAMES {
            quic::close_with(&connection, Code::H3_EXCESSIVE_LOAD);
        }
    }
}

async fn upload(stream: &mut Stream, body: Body) -> Result<(), StreamError> {
    for chunk in body {
        stream.send_data(chunk).await?;
    }
    stream.finish().await
}

/// Returns the sizes of the ClientHello, the server's flight and the client's last flight. If there
/// was a HelloRetryRequest, its size is added to the server's flight, and the two ClientHellos are
/// added together.
fn merge_retry_flights(flights: &[u64]) -> Option<[u64; 3]> {
    match *flights {
        [hello, server, finished] => Some([hello, server, finished]),
        [first, retry, second, server, finished] => {
            Some([first + second, retry + server, finished])
        }
        _ => None,
    }
}

pub(super) fn failure(error: &quinn::ConnectionError, observation: &Observation) -> Report {
    match Failure::of(error, observation) {
        Failure::Tls(error) => explain::refusal(&error),
        Failure::Timeout => miette!(
            help = "check the server, and any firewall on the way",
            "the server stopped answering"
        ),
        Failure::Other(report) => report,
    }
}

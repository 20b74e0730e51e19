//! A client's established connection, and the times and byte counts that are measured on it.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use miette::Result;
use serde::{Deserialize, Serialize};

use super::Target;
use super::dial::within;
use super::http3::Http3;
use super::request::Reception;
use super::tcp::Tcp;
use crate::{Group, Negotiated, Protocol};

/// The client's measurements of a finished handshake. Over TCP the byte counts are TLS records,
/// without TCP and IP headers. Over QUIC the byte counts are UDP payloads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handshake {
    /// The key exchange group, cipher suite and kind of handshake that were negotiated.
    #[serde(flatten)]
    pub negotiated: Negotiated,
    /// The time that the TCP connect took, in milliseconds. The value is 0 over QUIC.
    pub connect_ms: f64,
    /// The time from the start of the connection until the client could send a request, in
    /// milliseconds.
    pub handshake_ms: f64,
    /// The number of bytes that the client sent during the handshake.
    pub handshake_bytes_sent: u64,
    /// The number of bytes that the client received during the handshake.
    pub handshake_bytes_received: u64,
    /// The total size of the server's certificates in DER encoding, in bytes.
    pub chain_bytes: u64,
    /// The bytes of TLS messages in each flight of a QUIC handshake: the ClientHello, the server's
    /// flight through its Finished, and the client's last flight. After a HelloRetryRequest, the
    /// first number includes both ClientHellos and the second includes the request. `None` over
    /// TCP.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls_flights: Option<[u64; 3]>,
}

/// The client's measurements of one finished HTTP request.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Transfer {
    /// The HTTP status code of the response.
    pub status: u16,
    /// The length of the response body, in bytes.
    pub body_bytes: u64,
    /// The time from the start of the connection until the response headers arrived, in
    /// milliseconds.
    pub headers_ms: f64,
    /// The time to last byte: from the start of the connection until the end of the response body,
    /// in milliseconds.
    pub ttlb_ms: f64,
    /// The bytes that the client had sent on the whole connection when the request ended, including
    /// the handshake.
    pub bytes_sent: u64,
    /// The bytes that the client had received on the whole connection when the request ended,
    /// including the handshake.
    pub bytes_received: u64,
}

/// The measurements of one request on a new connection, from the connect to the last byte.
#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    /// The version of HTTP that the request used.
    pub protocol: Protocol,
    /// The negotiated parameters, times and byte counts of the handshake.
    #[serde(flatten)]
    pub handshake: Handshake,
    /// The size of the client's key share in the negotiated group, in bytes.
    pub client_share_bytes: usize,
    /// The size of the server's key share in the negotiated group, in bytes.
    pub server_share_bytes: usize,
    /// The status, times and byte counts of the HTTP request.
    #[serde(flatten)]
    pub transfer: Transfer,
}

/// A client's connection whose handshake has finished, and which is ready for HTTP requests.
pub struct Connection {
    pub(super) link: Link,
    pub(super) start: Instant,
    pub(super) time_limit: Duration,
    pub(super) handshake: Handshake,
    pub(super) group: Option<Group>,
}

pub(super) enum Link {
    Tcp(Tcp),
    Quic(Http3),
}

impl Connection {
    /// Returns the negotiated parameters, times and byte counts of the connection's handshake.
    pub fn handshake(&self) -> &Handshake {
        &self.handshake
    }

    /// Returns the moment at which the client began to connect. All times of the handshake and of
    /// each request are measured from this moment.
    pub fn started(&self) -> Instant {
        self.start
    }

    pub(super) fn exchange(&self, transfer: Transfer) -> Exchange {
        let [client_share_bytes, server_share_bytes] =
            self.group.map_or([0; 2], Group::share_bytes);
        let protocol = match &self.link {
            Link::Tcp(tcp) => tcp.protocol(),
            Link::Quic(_) => Protocol::Http3,
        };
        let handshake = self.handshake.clone();
        Exchange { protocol, handshake, client_share_bytes, server_share_bytes, transfer }
    }

    /// Sends a GET request for `target`, and writes the response body to `sink` as it arrives.
    pub async fn get<W: Write + ?Sized>(
        &mut self,
        target: &Target,
        sink: &mut W,
    ) -> Result<Transfer> {
        self.transfer(target, 0, sink).await
    }

    /// Sends a GET request, or a POST of `upload_bytes` zeros if that number is not 0, and discards
    /// the response body.
    ///
    /// Several requests may be in progress at once. HTTP/2 and HTTP/3 interleave them, and HTTP/1.1
    /// runs them one after another, in the order in which they were first polled.
    pub async fn request(&self, target: &Target, upload_bytes: u64) -> Result<Transfer> {
        self.transfer(target, upload_bytes, &mut io::sink()).await
    }

    async fn transfer<W: Write + ?Sized>(
        &self,
        target: &Target,
        upload_bytes: u64,
        sink: &mut W,
    ) -> Result<Transfer> {
        let mut reception = Reception::new(self.start, self.time_limit, sink);
        let bytes = match &self.link {
            Link::Tcp(tcp) => {
                tcp.request(target, upload_bytes, &mut reception).await?;
                tcp.bytes()
            }
            Link::Quic(http3) => {
                http3.request(target, upload_bytes, &mut reception).await?;
                http3.bytes()
            }
        };
        Ok(reception.finish(bytes))
    }

    /// Closes the connection gracefully. Errors are ignored, because they do not affect the
    /// measurements.
    pub async fn close(self) {
        match self.link {
            Link::Tcp(tcp) => drop(within(self.time_limit, tcp.close()).await),
            Link::Quic(http3) => http3.close().await,
        }
    }

    /// Closes the connection without sending a TCP FIN, so that the local port does not enter
    /// TIME_WAIT.
    pub(super) async fn close_without_fin(self) {
        match self.link {
            Link::Tcp(tcp) => drop(within(self.time_limit, tcp.close_without_fin()).await),
            Link::Quic(http3) => http3.close().await,
        }
    }

    /// Aborts the connection, so that neither side has anything left to retransmit. Over TCP the
    /// reset is sent before this returns. Over QUIC, CONNECTION_CLOSE is sent when the runtime next
    /// runs.
    pub fn abort(self) -> Result<()> {
        match self.link {
            Link::Tcp(tcp) => tcp.reset(),
            Link::Quic(_closed_when_dropped) => Ok(()),
        }
    }
}

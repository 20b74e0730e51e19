//! A client's connection, from the end of the handshake on.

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

/// A finished handshake. Its bytes are TLS records, without TCP and IP headers, or over QUIC
/// the payloads of UDP.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handshake {
    /// What it settled on.
    #[serde(flatten)]
    pub negotiated: Negotiated,
    /// Until TCP was connected. It is 0 over QUIC.
    pub connect_ms: f64,
    /// Until the client could send its request.
    pub handshake_ms: f64,
    /// By the client.
    pub handshake_bytes_sent: u64,
    /// By the client.
    pub handshake_bytes_received: u64,
    /// The DER bytes of the server's certificates.
    pub chain_bytes: u64,
    /// Over QUIC, these are the bytes of TLS messages in the ClientHello, in the server's flight
    /// through its Finished, and in the client's last flight. After a HelloRetryRequest the first
    /// has both ClientHellos, and the second has that request too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls_flights: Option<[u64; 3]>,
}

/// A finished request.
#[derive(Clone, Debug, Default, Serialize)]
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
    /// The version of HTTP that it used.
    pub protocol: Protocol,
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
    pub(super) link: Link,
    pub(super) start: Instant,
    pub(super) patience: Duration,
    pub(super) handshake: Handshake,
    pub(super) group: Option<Group>,
}

pub(super) enum Link {
    Tcp(Tcp),
    Quic(Http3),
}

impl Connection {
    /// How the handshake went.
    pub fn handshake(&self) -> &Handshake {
        &self.handshake
    }

    /// All times of the handshake and of each transfer run from this moment.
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

    /// Requests `target` and streams the body to `sink`.
    pub async fn get<W: Write + ?Sized>(
        &mut self,
        target: &Target,
        sink: &mut W,
    ) -> Result<Transfer> {
        self.transfer(target, 0, sink).await
    }

    /// Makes a GET, or a POST of `upload_bytes` zeros if there are any, and discards the body.
    ///
    /// Several may be under way at once. HTTP/2 and HTTP/3 interleave them, and HTTP/1.1 runs them
    /// one after another, in the order in which they were first polled.
    pub async fn request(&self, target: &Target, upload_bytes: u64) -> Result<Transfer> {
        self.transfer(target, upload_bytes, &mut io::sink()).await
    }

    async fn transfer<W: Write + ?Sized>(
        &self,
        target: &Target,
        upload_bytes: u64,
        sink: &mut W,
    ) -> Result<Transfer> {
        let mut reception = Reception::new(self.start, self.patience, sink);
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

    /// Says goodbye. What was measured stands, whether or not the server hears it.
    pub async fn close(self) {
        match self.link {
            Link::Tcp(tcp) => drop(within(self.patience, tcp.close()).await),
            Link::Quic(http3) => http3.close().await,
        }
    }

    /// Says goodbye in a way that frees our port at once.
    pub(super) async fn leave(self) {
        match self.link {
            Link::Tcp(tcp) => drop(within(self.patience, tcp.leave()).await),
            Link::Quic(http3) => http3.close().await,
        }
    }

    /// Ends the connection so that neither end has anything left to send again. TCP is reset before
    /// this returns. QUIC's CONNECTION_CLOSE leaves when the connection's runtime next runs.
    pub fn abort(self) -> Result<()> {
        match self.link {
            Link::Tcp(tcp) => tcp.reset(),
            Link::Quic(_closed_when_dropped) => Ok(()),
        }
    }
}

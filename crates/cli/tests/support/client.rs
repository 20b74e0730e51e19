//! Test clients for `keyshare serve`, including a blocking client that a test can pause at any
//! point of a handshake or a request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Empty;
use hyper::body::Bytes;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::Folder;

/// The connection preface that an HTTP/2 client sends first, including an empty SETTINGS frame.
pub(crate) const HTTP_2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// Returns a TLS 1.3 configuration that trusts the PEM certificate `ca` and offers the protocol
/// `alpn`.
pub(crate) fn config(ca: &str, alpn: &str) -> ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(ca.as_bytes()).unwrap()).unwrap();
    let mut config =
        ClientConfig::builder_with_provider(keyshare_provider::default_provider().into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
    config.alpn_protocols = vec![alpn.into()];
    config
}

/// Returns a configuration that trusts the folder's `a/ca.pem` and offers the protocol `alpn`.
/// Connections that share one configuration can resume each other's sessions.
pub(crate) fn client_config(folder: &Folder, alpn: &str) -> Arc<ClientConfig> {
    Arc::new(config(&folder.read("a/ca.pem"), alpn))
}

/// Makes a full handshake for HTTP/1.1 with a server whose root is the folder's `a/ca.pem`.
pub(crate) fn connect_http_1(folder: &Folder, port: u16) -> BlockingClient {
    BlockingClient::connected(&client_config(folder, "http/1.1"), port)
}

pub(crate) async fn http_2(ca: &str, port: u16) -> http2::SendRequest<Empty<Bytes>> {
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config(ca, "h2")));
    let stream = tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    let stream = connector.connect("localhost".try_into().unwrap(), stream).await.unwrap();
    let (sender, connection) =
        http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    sender
}

pub(crate) fn tcp(port: u16) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_nodelay(true).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream
}

/// A TLS client on a blocking socket, which sends and reads only when the test tells it to.
pub(crate) struct BlockingClient(pub(crate) BufReader<StreamOwned<ClientConnection, TcpStream>>);

pub(crate) struct ResponseHead {
    pub(crate) status: u16,
    /// The status line and the headers, converted to lower case.
    pub(crate) head: String,
    pub(crate) length: u64,
}

impl BlockingClient {
    /// Opens the TCP connection to the server, but does not send the ClientHello yet.
    pub(crate) fn before_handshake(config: &Arc<ClientConfig>, port: u16) -> Self {
        let tls = ClientConnection::new(config.clone(), "localhost".try_into().unwrap()).unwrap();
        Self(BufReader::with_capacity(512, StreamOwned::new(tls, tcp(port))))
    }

    /// Connects to the server, and completes the TLS handshake.
    pub(crate) fn connected(config: &Arc<ClientConfig>, port: u16) -> Self {
        let mut client = Self::before_handshake(config, port);
        let StreamOwned { conn, sock } = client.0.get_mut();
        conn.complete_io(sock).unwrap();
        client
    }

    pub(crate) fn send_hello(&mut self) {
        let StreamOwned { conn, sock } = self.0.get_mut();
        conn.write_tls(sock).unwrap();
    }

    pub(crate) fn send(&mut self, text: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(text.as_ref()).unwrap();
        self.0.get_mut().flush().unwrap();
    }

    pub(crate) fn send_get(&mut self, path: &str) {
        self.send(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    }

    pub(crate) fn read_head(&mut self) -> ResponseHead {
        let lines = self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head = lines.map(|line| line.to_lowercase() + "\n").collect::<String>();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let length = length.expect(&head).parse().unwrap();
        ResponseHead { status: head[9..12].parse().unwrap(), length, head }
    }

    pub(crate) fn get(&mut self, path: &str) -> String {
        self.send_get(path);
        let ResponseHead { status, length, .. } = self.read_head();
        assert_eq!(status, 200);
        io::read_to_string(self.0.by_ref().take(length)).unwrap()
    }

    pub(crate) fn read_past(&mut self, marker: &[u8]) {
        let mut seen = Vec::new();
        while !seen.ends_with(marker) {
            assert_ne!(self.0.read_until(marker[marker.len() - 1], &mut seen).unwrap(), 0);
        }
    }

    /// Reads until the server closes the connection, and returns the number of bytes read. Panics
    /// if the connection stays open and silent for a minute.
    pub(crate) fn drain(&mut self) -> u64 {
        let (mut total, mut buffer) = (0, vec![0; 1 << 16]);
        loop {
            match self.0.read(&mut buffer) {
                Ok(count @ 1..) => total += count as u64,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => panic!("still open"),
                _ => return total,
            }
        }
    }
}

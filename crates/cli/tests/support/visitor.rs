//! A client that a test can stop at any point, and a server whose log it can read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Empty;
use hyper::body::Bytes;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::{Folder, Running, keyshare, wait_until};

/// With an empty SETTINGS frame.
pub(crate) const HTTP_2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// A server on the chain in `a/`, with its standard error in the file `log`.
pub(crate) fn logged_server(folder: &Folder, options: &str) -> (Running, u16) {
    let arguments =
        format!("serve --listen 127.0.0.1:0 --cert a/chain.pem --key a/key.pem {options}");
    logged(folder, folder.command(keyshare(), &arguments))
}

pub(crate) fn logged(folder: &Folder, mut command: Command) -> (Running, u16) {
    command.stderr(File::create(folder.path("log")).unwrap());
    Running::announcing(command)
}

impl Running {
    #[cfg(unix)]
    pub(crate) fn terminate(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    #[cfg(unix)]
    pub(crate) fn hang_up(&self) {
        self.signal(rustix::process::Signal::HUP);
    }

    #[cfg(unix)]
    fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
    }

    pub(crate) fn exit_status(&mut self) -> Option<i32> {
        wait_until("the server exits", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

/// Trusts the PEM text `ca`, and asks for the application protocol `alpn`.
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

pub(crate) struct Visitor(pub(crate) BufReader<StreamOwned<ClientConnection, TcpStream>>);

pub(crate) struct Answer {
    pub(crate) status: u16,
    /// In lower case.
    pub(crate) head: String,
    pub(crate) length: u64,
}

impl Visitor {
    /// One that has connected, and has sent nothing yet.
    pub(crate) fn arriving(config: &Arc<ClientConfig>, port: u16) -> Self {
        let tls = ClientConnection::new(config.clone(), "localhost".try_into().unwrap()).unwrap();
        Self(BufReader::with_capacity(512, StreamOwned::new(tls, tcp(port))))
    }

    pub(crate) fn connected(config: &Arc<ClientConfig>, port: u16) -> Self {
        let mut visitor = Self::arriving(config, port);
        let StreamOwned { conn, sock } = visitor.0.get_mut();
        conn.complete_io(sock).unwrap();
        visitor
    }

    pub(crate) fn send_hello(&mut self) {
        let StreamOwned { conn, sock } = self.0.get_mut();
        conn.write_tls(sock).unwrap();
    }

    pub(crate) fn send(&mut self, text: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(text.as_ref()).unwrap();
        self.0.get_mut().flush().unwrap();
    }

    pub(crate) fn ask(&mut self, path: &str) {
        self.send(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    }

    pub(crate) fn answer(&mut self) -> Answer {
        let lines = self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head = lines.map(|line| line.to_lowercase() + "\n").collect::<String>();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let length = length.expect(&head).parse().unwrap();
        Answer { status: head[9..12].parse().unwrap(), length, head }
    }

    pub(crate) fn get(&mut self, path: &str) -> String {
        self.ask(path);
        let Answer { status, length, .. } = self.answer();
        assert_eq!(status, 200);
        io::read_to_string(self.0.by_ref().take(length)).unwrap()
    }

    pub(crate) fn read_past(&mut self, marker: &[u8]) {
        let mut seen = Vec::new();
        while !seen.ends_with(marker) {
            assert_ne!(self.0.read_until(marker[marker.len() - 1], &mut seen).unwrap(), 0);
        }
    }

    /// Reads until the server hangs up, and gives the number of bytes. A silence fails the test.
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

/// The value of the series `keyshare_NAME` in the text of `/metrics`.
pub(crate) fn metric(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(&format!("keyshare_{name} "))?.parse().ok())
}

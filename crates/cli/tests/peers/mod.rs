//! Mock servers and test certificates, of kinds that `keyshare serve` and `keyshare cert` cannot
//! make.

// Each test binary uses only a part of this module.
#![allow(dead_code)]

pub(crate) mod certificates;
pub(crate) mod probing;
pub(crate) mod public_pki;
pub(crate) mod unusual;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Output;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use crate::support::{Folder, keyshare};

/// Listens on a free loopback port, and returns the port. Each connection is passed to `serve` on a
/// new thread, until the test process exits.
pub(crate) fn listen(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    serve_on(TcpListener::bind("127.0.0.1:0").unwrap(), serve)
}

/// Binds 127.0.0.1 and 127.0.0.2 on the same port. Only Linux has the second address by default.
pub(crate) fn two_addresses() -> [TcpListener; 2] {
    loop {
        let first = TcpListener::bind("127.0.0.1:0").unwrap();
        match TcpListener::bind(("127.0.0.2", first.local_addr().unwrap().port())) {
            Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {}
            second => return [first, second.unwrap()],
        }
    }
}

pub(crate) fn serve_on(
    listener: TcpListener,
    serve: impl Fn(TcpStream) + Send + Sync + 'static,
) -> u16 {
    let (port, serve) = (listener.local_addr().unwrap().port(), Arc::new(serve));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = Arc::clone(&serve);
            thread::spawn(move || serve(stream));
        }
    });
    port
}

/// Reads and discards data until the client disconnects, and never replies.
pub(crate) fn stay_silent(mut stream: TcpStream) {
    drop(std::io::copy(&mut stream, &mut std::io::sink()));
}

pub(crate) fn roots(pem: &str) -> RootCertStore {
    let mut store = RootCertStore::empty();
    store.add(CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()).unwrap();
    store
}

/// A mock TLS 1.3 server that sends whatever chain it is given, even an invalid or mismatched
/// chain.
pub(crate) struct Mock {
    pub(crate) chain: String,
    pub(crate) key: String,
    pub(crate) ocsp: Option<Vec<u8>>,
    pub(crate) provider: CryptoProvider,
    /// The CA for client certificates, in PEM, and whether such a certificate is required. With
    /// `None`, the server does not ask for one.
    pub(crate) clients: Option<(String, bool)>,
    /// The ALPN protocols that the server supports. Unless this list is empty, the server refuses a
    /// client that offers only other protocols.
    pub(crate) alpn: Vec<Vec<u8>>,
    /// The number of connections on which the server has received application data.
    pub(crate) requests: Arc<AtomicUsize>,
}

impl Mock {
    pub(crate) fn new(chain: String, key: String) -> Self {
        let provider = keyshare_provider::default_provider();
        Self {
            chain,
            key,
            ocsp: None,
            provider,
            clients: None,
            alpn: Vec::new(),
            requests: Arc::default(),
        }
    }

    /// Makes a mock server with the chain and key in the folder's `a/`.
    pub(crate) fn of(folder: &Folder) -> Self {
        Self::new(folder.read("a/chain.pem"), folder.read("a/key.pem"))
    }

    /// Restricts the server to X25519, so that it has no post-quantum group.
    pub(crate) fn classical(mut self) -> Self {
        self.provider.kx_groups.retain(|group| group.name() == rustls::NamedGroup::X25519);
        self
    }

    pub(crate) fn start(self) -> u16 {
        listen(self.handler())
    }

    /// Returns a connection handler that completes the handshake and answers one request with `ok`.
    pub(crate) fn handler(self) -> impl Fn(TcpStream) + Send + Sync + 'static {
        let Self { chain, key, ocsp, provider, clients, alpn, requests } = self;
        let provider = Arc::new(provider);
        let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).map(Result::unwrap).collect();
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
        let key = CertifiedKey::new(chain, provider.key_provider.load_private_key(key).unwrap());
        let key = CertifiedKey { ocsp, ..key };
        let verifier = clients.map_or(WebPkiClientVerifier::no_client_auth(), |(ca, required)| {
            let builder =
                WebPkiClientVerifier::builder_with_provider(roots(&ca).into(), provider.clone());
            if required { builder } else { builder.allow_unauthenticated() }.build().unwrap()
        });
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(key)));
        config.alpn_protocols = alpn;
        let config = Arc::new(config);
        move |stream| {
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
            if tls.read(&mut [0; 4096]).is_ok_and(|length| length > 0) {
                requests.fetch_add(1, Ordering::SeqCst);
                drop(tls.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"));
                stay_silent(tls.sock);
            }
        }
    }
}

/// Runs `keyshare` in `folder`, and returns its exit status, standard output and standard error.
pub(crate) fn run(folder: &Folder, arguments: &str) -> (i32, String, String) {
    status_and_output(folder.command(keyshare(), arguments).output().unwrap())
}

pub(crate) fn status_and_output(output: Output) -> (i32, String, String) {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

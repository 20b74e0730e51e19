//! Servers and certificates that `keyshare` itself would not make.

// Each test file uses its own part of this.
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

/// Hands each connection to `serve` on a thread of its own, until the tests end.
pub(crate) fn listen(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    serve_on(TcpListener::bind("127.0.0.1:0").unwrap(), serve)
}

/// Binds 127.0.0.1 and 127.0.0.2 on one port, which only Linux allows as it comes.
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

/// Reads until the client has gone.
pub(crate) fn stay_silent(mut stream: TcpStream) {
    drop(std::io::copy(&mut stream, &mut std::io::sink()));
}

pub(crate) fn roots(pem: &str) -> RootCertStore {
    let mut store = RootCertStore::empty();
    store.add(CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()).unwrap();
    store
}

/// A server that checks nothing about its own chain and key.
pub(crate) struct Mock {
    pub(crate) chain: String,
    pub(crate) key: String,
    pub(crate) ocsp: Option<Vec<u8>>,
    pub(crate) provider: CryptoProvider,
    /// The CA of its clients, and whether they must show a certificate.
    pub(crate) clients: Option<(String, bool)>,
    /// It refuses a client that offers only other protocols than these, unless there are none.
    pub(crate) alpn: Vec<Vec<u8>>,
    /// Counts the connections on which any data came.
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

    /// On the chain in `a/`.
    pub(crate) fn of(folder: &Folder) -> Self {
        Self::new(folder.read("a/chain.pem"), folder.read("a/key.pem"))
    }

    pub(crate) fn classical(mut self) -> Self {
        self.provider.kx_groups.retain(|group| group.name() == rustls::NamedGroup::X25519);
        self
    }

    pub(crate) fn start(self) -> u16 {
        listen(self.handler())
    }

    /// Answers one request with `ok`.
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

/// The exit status, standard output and standard error.
pub(crate) fn run(folder: &Folder, arguments: &str) -> (i32, String, String) {
    parts(folder.command(keyshare(), arguments).output().unwrap())
}

pub(crate) fn parts(output: Output) -> (i32, String, String) {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

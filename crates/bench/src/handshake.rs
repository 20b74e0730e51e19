//! A full X25519MLKEM768 handshake in memory, with each side's time kept apart. The server
//! signs once with Ed25519; the client verifies that and the certificate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rcgen::{CertificateParams, KeyPair, PKCS_ED25519};
use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::{
    ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig, ServerConnection,
};

use crate::{Timed, time};

pub(crate) fn client(provider: Arc<CryptoProvider>) -> Timed {
    let configs = Configs::new(provider);
    Box::new(move || configs.handshake()[0])
}

pub(crate) fn server(provider: Arc<CryptoProvider>) -> Timed {
    let configs = Configs::new(provider);
    Box::new(move || configs.handshake()[1])
}

struct Configs(Arc<ClientConfig>, Arc<ServerConfig>);

impl Configs {
    fn new(provider: Arc<CryptoProvider>) -> Self {
        let key = KeyPair::generate_for(&PKCS_ED25519).unwrap();
        let params = CertificateParams::new(["localhost".to_owned()]).unwrap();
        let certificate = params.self_signed(&key).unwrap().der().clone();
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone()).unwrap();

        let mut client = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        client.resumption = Resumption::disabled();
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key.serialize_der().try_into().unwrap())
            .unwrap();
        server.send_tls13_tickets = 0;
        Self(Arc::new(client), Arc::new(server))
    }

    /// The client's time and the server's.
    fn handshake(&self) -> [Duration; 2] {
        let start = Instant::now();
        let name = "localhost".try_into().unwrap();
        let mut client = ClientConnection::new(self.0.clone(), name).unwrap().into();
        let client_made = Instant::now();
        let mut server = ServerConnection::new(self.1.clone()).unwrap().into();
        let mut spent = [client_made - start, client_made.elapsed()];

        let mut wire = Vec::with_capacity(8192);
        for _ in 0..2 {
            spent[0] += time(|| take_turn(&mut client, &mut wire));
            spent[1] += time(|| take_turn(&mut server, &mut wire));
        }
        assert!(!client.is_handshaking() && !server.is_handshaking());
        spent
    }
}

/// Reads the peer's flight from `wire` and leaves the answer there.
fn take_turn(connection: &mut Connection, wire: &mut Vec<u8>) {
    let mut unread = &wire[..];
    while !unread.is_empty() {
        connection.read_tls(&mut unread).unwrap();
        connection.process_new_packets().unwrap();
    }
    wire.clear();
    while connection.wants_write() {
        connection.write_tls(wire).unwrap();
    }
}

//! A full X25519MLKEM768 handshake in memory, with each side's time kept apart. The server
//! signs once with Ed25519; the client verifies that and the certificate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rcgen::{CertificateParams, KeyPair, PKCS_ED25519};
use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::{
    CipherSuite, ClientConfig, ClientConnection, Connection, NamedGroup, RootCertStore,
    ServerConfig, ServerConnection,
};

use crate::workloads::group;
use crate::{Fallible, Timed, time};

pub(crate) fn client(provider: CryptoProvider) -> Fallible<Timed> {
    let configs = Configs::new(pinned(provider)?)?;
    Ok(Box::new(move || Ok(configs.handshake()?[0])))
}

pub(crate) fn server(provider: CryptoProvider) -> Fallible<Timed> {
    let configs = Configs::new(pinned(provider)?)?;
    Ok(Box::new(move || Ok(configs.handshake()?[1])))
}

/// The suite decides what HKDF costs, so both providers get the same one, and the same groups.
fn pinned(mut provider: CryptoProvider) -> Fallible<Arc<CryptoProvider>> {
    provider.kx_groups =
        vec![group(&provider, NamedGroup::X25519MLKEM768)?, group(&provider, NamedGroup::X25519)?];
    provider.cipher_suites.retain(|suite| suite.suite() == CipherSuite::TLS13_AES_256_GCM_SHA384);
    Ok(Arc::new(provider))
}

struct Configs(Arc<ClientConfig>, Arc<ServerConfig>);

impl Configs {
    fn new(provider: Arc<CryptoProvider>) -> Fallible<Self> {
        let key = KeyPair::generate_for(&PKCS_ED25519)?;
        let params = CertificateParams::new(["localhost".to_owned()])?;
        let certificate = params.self_signed(&key)?.der().clone();
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone())?;

        let mut client = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(roots)
            .with_no_client_auth();
        client.resumption = Resumption::disabled();
        // Another crate of the build may have turned certificate compression on.
        client.cert_decompressors.clear();
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key.serialize_der().try_into()?)?;
        server.send_tls13_tickets = 0;
        Ok(Self(Arc::new(client), Arc::new(server)))
    }

    /// The client's time and the server's.
    fn handshake(&self) -> Fallible<[Duration; 2]> {
        let start = Instant::now();
        let name = "localhost".try_into()?;
        let mut client = ClientConnection::new(self.0.clone(), name)?.into();
        let client_made = Instant::now();
        let mut server = ServerConnection::new(self.1.clone())?.into();
        let mut spent = [client_made - start, client_made.elapsed()];

        let mut wire = Vec::with_capacity(8192);
        for _ in 0..2 {
            spent[0] += time(|| take_turn(&mut client, &mut wire))?;
            spent[1] += time(|| take_turn(&mut server, &mut wire))?;
        }
        if client.is_handshaking() || server.is_handshaking() {
            return Err("the handshake did not end in two flights".into());
        }
        Ok(spent)
    }
}

/// Reads the peer's flight from `wire` and leaves the answer there.
fn take_turn(connection: &mut Connection, wire: &mut Vec<u8>) -> Fallible<()> {
    let mut unread = &wire[..];
    while !unread.is_empty() {
        connection.read_tls(&mut unread)?;
        connection.process_new_packets()?;
    }
    wire.clear();
    while connection.wants_write() {
        connection.write_tls(wire)?;
    }
    Ok(())
}

//! Times the client and the server separately in a full TLS 1.3 handshake in memory. The server
//! signs once, and the client verifies that signature and the certificate's signature.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::{
    CipherSuite, ClientConfig, ClientConnection, Connection, HandshakeKind, NamedGroup,
    RootCertStore, ServerConfig, ServerConnection, Side,
};

use crate::certificate::{Algorithm, SERVER_NAME};
use crate::{Fallible, Timed, exchange, time};

/// The algorithms that a timed handshake must use, so that every provider does the same work.
#[derive(Clone, Copy)]
pub(crate) struct Handshake {
    pub(crate) group: NamedGroup,
    pub(crate) certificate: Algorithm,
    pub(crate) suite: CipherSuite,
}

impl Handshake {
    /// Returns a closure that runs a handshake and reports the time spent by `side`. Returns `None`
    /// if the provider lacks the key exchange group, the signature algorithm or the cipher suite.
    pub(crate) fn timed(self, side: Side, provider: CryptoProvider) -> Fallible<Option<Timed>> {
        let Some(provider) = self.pinned(provider) else { return Ok(None) };
        let configs = Configs::new(self, provider.into())?;
        Ok(Some(Box::new(move || {
            let [client, server] = configs.handshake()?;
            Ok(if side == Side::Client { client } else { server })
        })))
    }

    fn pinned(self, mut provider: CryptoProvider) -> Option<CryptoProvider> {
        // A hybrid client also offers its X25519 half as a separate key share, as browsers do.
        let mut names = vec![self.group, NamedGroup::X25519];
        names.dedup();
        let groups = names.into_iter().map(|name| exchange::group(&provider, name));
        provider.kx_groups = groups.collect::<Option<_>>()?;
        provider.cipher_suites.retain(|suite| suite.suite() == self.suite);
        let schemes = provider.signature_verification_algorithms.supported_schemes();
        let is_complete =
            !provider.cipher_suites.is_empty() && schemes.contains(&self.certificate.scheme());
        is_complete.then_some(provider)
    }
}

struct Configs {
    client: Arc<ClientConfig>,
    server: Arc<ServerConfig>,
    group: NamedGroup,
}

impl Configs {
    fn new(handshake: Handshake, provider: Arc<CryptoProvider>) -> Fallible<Self> {
        let identity = handshake.certificate.identity()?;
        let mut roots = RootCertStore::empty();
        roots.add(identity.certificate.clone())?;

        let mut client = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(roots)
            .with_no_client_auth();
        client.resumption = Resumption::disabled();
        // Another crate in the build may have enabled rustls's certificate compression features.
        client.cert_decompressors.clear();
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_single_cert(vec![identity.certificate.clone()], identity.key.clone_key())?;
        server.send_tls13_tickets = 0;
        Ok(Self { client: client.into(), server: server.into(), group: handshake.group })
    }

    /// Runs one handshake, and returns the time spent by the client and then by the server.
    fn handshake(&self) -> Fallible<[Duration; 2]> {
        let start = Instant::now();
        let name = SERVER_NAME.try_into()?;
        let mut client = ClientConnection::new(self.client.clone(), name)?.into();
        let client_made = Instant::now();
        let mut server = ServerConnection::new(self.server.clone())?.into();
        let mut spent = [client_made - start, client_made.elapsed()];

        let mut wire = Vec::with_capacity(16 * 1024);
        for _ in 0..2 {
            spent[0] += time(|| take_turn(&mut client, &mut wire))?;
            spent[1] += time(|| take_turn(&mut server, &mut wire))?;
        }
        if client.is_handshaking() || server.is_handshaking() {
            return Err("the handshake did not end in two flights".into());
        }
        let group = client.negotiated_key_exchange_group().map(|group| group.name());
        if client.handshake_kind() != Some(HandshakeKind::Full) || group != Some(self.group) {
            return Err(format!("the handshake was not a full one on {:?}", self.group).into());
        }
        Ok(spent)
    }
}

/// Feeds the peer's bytes in `wire` to `connection`, and replaces them with the connection's reply.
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

#[cfg(test)]
mod tests {
    use rustls::crypto::aws_lc_rs::{default_provider, kx_group};

    use super::*;

    const HYBRID: Handshake = Handshake {
        group: NamedGroup::X25519MLKEM768,
        certificate: Algorithm::EcdsaP256,
        suite: CipherSuite::TLS13_AES_128_GCM_SHA256,
    };

    #[test]
    fn handshake_on_another_group_gives_no_time() {
        let classical = CryptoProvider { kx_groups: vec![kx_group::X25519], ..default_provider() };
        let error = Configs::new(HYBRID, classical.into()).unwrap().handshake().unwrap_err();
        assert_eq!(error.to_string(), "the handshake was not a full one on X25519MLKEM768");
    }

    #[test]
    fn provider_that_lacks_a_part_is_not_timed_on_another() {
        let is_timed = |change: fn(&mut CryptoProvider)| {
            let mut provider = default_provider();
            change(&mut provider);
            HYBRID.timed(Side::Client, provider).unwrap().is_some()
        };
        assert!(is_timed(|_| {}));
        assert!(!is_timed(|provider| provider.kx_groups = vec![kx_group::X25519]));
        assert!(!is_timed(|provider| provider.cipher_suites.retain(|s| s.suite() != HYBRID.suite)));
        assert!(!is_timed(|provider| provider.signature_verification_algorithms.mapping = &[]));
    }
}

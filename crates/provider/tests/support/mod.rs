//! Connects a rustls client to a rustls server in memory, for tests.

mod chain;

use std::io::{Read, Write};
use std::sync::Arc;

use rcgen::SignatureAlgorithm;
use rustls::crypto::CryptoProvider;
use rustls::{
    ClientConfig, ClientConnection, Connection, Error, ServerConfig, ServerConnection,
    SupportedProtocolVersion,
};

pub(crate) use chain::Chain;

pub(crate) struct Pair {
    pub(crate) client: Connection,
    pub(crate) server: Connection,
}

impl Pair {
    /// Creates a server whose certificates use `algorithm`, and a client that offers only
    /// `version`.
    pub(crate) fn new(
        client: CryptoProvider,
        server: CryptoProvider,
        algorithm: &'static SignatureAlgorithm,
        version: &'static SupportedProtocolVersion,
    ) -> Self {
        let chain = Chain::new(algorithm);
        Self::of(chain.client(client, &[version]), chain.server(server))
    }

    pub(crate) fn of(
        client: impl Into<Arc<ClientConfig>>,
        server: impl Into<Arc<ServerConfig>>,
    ) -> Self {
        let name = "localhost".try_into().unwrap();
        Self {
            client: ClientConnection::new(client.into(), name).unwrap().into(),
            server: ServerConnection::new(server.into()).unwrap().into(),
        }
    }

    /// Completes the handshake, and sends a message to check that both sides hold the same keys.
    pub(crate) fn connect(&mut self) -> Result<(), Error> {
        self.client.writer().write_all(b"ping").unwrap();
        while self.client.wants_write() || self.server.wants_write() {
            deliver(&mut self.client, &mut self.server)?;
            deliver(&mut self.server, &mut self.client)?;
        }
        let mut received = [0; 4];
        self.server.reader().read_exact(&mut received).unwrap();
        assert_eq!(&received, b"ping");
        Ok(())
    }
}

fn deliver(from: &mut Connection, to: &mut Connection) -> Result<(), Error> {
    let mut wire = Vec::new();
    while from.wants_write() {
        from.write_tls(&mut wire).unwrap();
    }
    let mut rest = &wire[..];
    while !rest.is_empty() {
        to.read_tls(&mut rest).unwrap();
        to.process_new_packets()?;
    }
    Ok(())
}

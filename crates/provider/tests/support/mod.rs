//! A client and a server joined in memory.

use std::io::{Read, Write};
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::{
    ClientConfig, ClientConnection, Connection, Error, RootCertStore, ServerConfig,
    ServerConnection, SupportedProtocolVersion,
};

pub(crate) struct Pair {
    pub(crate) client: Connection,
    pub(crate) server: Connection,
}

impl Pair {
    /// The server has a leaf certificate of `algorithm`, signed by a root that the client trusts.
    pub(crate) fn new(
        client: CryptoProvider,
        server: CryptoProvider,
        algorithm: &'static rcgen::SignatureAlgorithm,
        version: &'static SupportedProtocolVersion,
    ) -> Self {
        let [root_key, key] = [(); 2].map(|()| KeyPair::generate_for(algorithm).unwrap());
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.distinguished_name.push(DnType::CommonName, "root");
        let root = CertifiedIssuer::self_signed(root, root_key).unwrap();
        let leaf = CertificateParams::new(["localhost".to_owned()]).unwrap();
        let leaf = leaf.signed_by(&key, &root).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(root.der().clone()).unwrap();

        let client = ClientConfig::builder_with_provider(Arc::new(client))
            .with_protocol_versions(&[version])
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let server = ServerConfig::builder_with_provider(Arc::new(server))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![leaf.into()], key.serialize_der().try_into().unwrap())
            .unwrap();
        let name = "localhost".try_into().unwrap();
        Self {
            client: ClientConnection::new(Arc::new(client), name).unwrap().into(),
            server: ServerConnection::new(Arc::new(server)).unwrap().into(),
        }
    }

    /// Completes the handshake, and shows that both sides hold the same keys.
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

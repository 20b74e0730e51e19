//! Implements quinn's crypto configuration traits, which start the TLS session of a QUIC
//! connection.

use std::sync::Arc;

use miette::{Result, miette};
use quinn::crypto::{self, Keys, UnsupportedVersion};
use quinn::{ConnectError, ConnectionId, Side};
use quinn_proto::transport_parameters::TransportParameters;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::quic::{ClientConnection, ServerConnection, Suite, Version};
use rustls::{CipherSuite, ClientConfig, ServerConfig};

use super::session::{Session, initial_keys};
use super::{Observation, VERSION, retry};

pub(crate) struct ClientTls {
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
    initial: Suite,
    pub(crate) observation: Observation,
}

pub(crate) struct ServerTls {
    config: Arc<ServerConfig>,
    initial: Suite,
    pub(crate) observation: Observation,
}

impl ClientTls {
    pub(crate) fn new(config: Arc<ClientConfig>, name: ServerName<'static>) -> Result<Self> {
        let initial = initial_suite(config.crypto_provider())?;
        Ok(Self { config, name, initial, observation: Observation::default() })
    }
}

impl ServerTls {
    pub(crate) fn new(config: Arc<ServerConfig>) -> Result<Self> {
        let initial = initial_suite(config.crypto_provider())?;
        // A trial connection makes rustls reject a bad configuration now, and not when a client
        // connects.
        ServerConnection::new(config.clone(), Version::V1, Vec::new())
            .map_err(|error| miette!("these TLS settings do not work over QUIC: {error}"))?;
        Ok(Self { config, initial, observation: Observation::default() })
    }

    /// Returns a copy of this configuration for a single client, with a new `Observation` and with
    /// `resolver` choosing the server's certificate.
    pub(crate) fn for_client(&self, resolver: Arc<dyn rustls::server::ResolvesServerCert>) -> Self {
        let mut config = ServerConfig::clone(&self.config);
        config.cert_resolver = resolver;
        Self { config: config.into(), initial: self.initial, observation: Observation::default() }
    }
}

impl crypto::ClientConfig for ClientTls {
    fn start_session(
        self: Arc<Self>,
        _: u32,
        _: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn crypto::Session>, ConnectError> {
        let (config, name) = (self.config.clone(), self.name.clone());
        match ClientConnection::new(config, Version::V1, name, encode(parameters, Side::Server)) {
            Ok(tls) => Ok(Session::start(tls.into(), self.initial, &self.observation)),
            Err(error) => {
                // quinn has no matching error, so the caller reads the real error from the
                // observation.
                self.observation.record_error(error);
                Err(ConnectError::EndpointStopping)
            }
        }
    }
}

impl crypto::ServerConfig for ServerTls {
    fn initial_keys(&self, version: u32, id: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        let keys = (version == VERSION).then(|| initial_keys(self.initial, id, Side::Server));
        keys.ok_or(UnsupportedVersion)
    }

    fn retry_tag(&self, _: u32, original_id: &ConnectionId, packet: &[u8]) -> retry::Tag {
        retry::tag(original_id, packet)
    }

    fn start_session(
        self: Arc<Self>,
        _: u32,
        parameters: &TransportParameters,
    ) -> Box<dyn crypto::Session> {
        let parameters = encode(parameters, Side::Client);
        let tls = ServerConnection::new(self.config.clone(), Version::V1, parameters)
            .expect("`ServerTls::new` has tried this configuration");
        Session::start(tls.into(), self.initial, &self.observation)
    }
}

fn initial_suite(provider: &CryptoProvider) -> Result<Suite> {
    let mut suites = provider.cipher_suites.iter();
    let suite = suites.find(|suite| suite.suite() == CipherSuite::TLS13_AES_128_GCM_SHA256);
    suite.and_then(|suite| suite.tls13()?.quic_suite()).ok_or_else(|| {
        miette!(help = "choose another --provider", "QUIC needs TLS_AES_128_GCM_SHA256")
    })
}

/// Encodes QUIC transport parameters without quinn's GREASE parameter, whose random length would
/// make handshake sizes vary. To remove it, the function encodes the parameters, parses them as the
/// peer (`reader`) would, and encodes them again.
fn encode(parameters: &TransportParameters, reader: Side) -> Vec<u8> {
    let written = |parameters: &TransportParameters| {
        let mut bytes = Vec::new();
        parameters.write(&mut bytes);
        bytes
    };
    let greased = written(parameters);
    TransportParameters::read(reader, &mut &greased[..]).map_or(greased, |plain| written(&plain))
}

//! Adapts a rustls connection to quinn's crypto interface. quinn's built-in adapter is not used,
//! because it hides the negotiated group, the kind of handshake and the cause of a failure.

use std::any::Any;

use quinn::crypto::{self, ExportKeyingMaterialError, HeaderKey, KeyPair, Keys, PacketKey};
use quinn::{ConnectionId, Side, TransportErrorCode};
use quinn_proto::TransportError;
use quinn_proto::transport_parameters::TransportParameters;
use rustls::quic::{Connection, KeyChange, Secrets, Space, Suite, Version};

use super::{Observation, retry};
use crate::negotiated::Settled;

pub(super) struct Session {
    tls: Connection,
    side: Side,
    initial: Suite,
    has_handshake_keys: bool,
    /// The 1-RTT secrets from which the keys of each later key update are derived.
    secrets: Option<Secrets>,
    observation: Observation,
}

impl Session {
    pub(super) fn start(tls: Connection, initial: Suite, observation: &Observation) -> Box<Self> {
        let side = if matches!(tls, Connection::Client(_)) { Side::Client } else { Side::Server };
        Box::new(Self {
            tls,
            side,
            initial,
            has_handshake_keys: false,
            secrets: None,
            observation: observation.clone(),
        })
    }

    /// Adds `bytes` to the size of `sender`'s current flight. Session tickets are not counted,
    /// because the server sends them after the handshake.
    fn count(&self, sender: Side, bytes: usize) {
        if sender.is_client() || self.tls.is_handshaking() {
            self.observation.count(sender, bytes);
        }
    }

    fn transport_error(&self, error: rustls::Error) -> TransportError {
        let alert = self.tls.alert().map(|alert| TransportErrorCode::crypto(alert.into()));
        self.observation.record_error(error);
        let code = alert.unwrap_or(TransportErrorCode::PROTOCOL_VIOLATION);
        TransportError { code, frame: None, reason: String::new() }
    }
}

impl crypto::Session for Session {
    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        let was_handshaking = self.tls.is_handshaking();
        if was_handshaking {
            self.count(!self.side, bytes.len());
            self.observation.record_received(bytes, self.has_handshake_keys);
        }
        // quinn does not say which packet number space the bytes came in, but it accepts new
        // handshake data only in the current space.
        let space = match (self.has_handshake_keys, was_handshaking) {
            (false, _) => Space::Initial,
            (true, true) => Space::Handshake,
            (true, false) => Space::ApplicationData,
        };
        self.tls.read_hs_in_space(bytes, space).map_err(|error| self.transport_error(error))?;
        let has_just_finished = was_handshaking && !self.tls.is_handshaking();
        if has_just_finished {
            self.observation.record_settled(Settled::of(&self.tls));
        }
        Ok(has_just_finished)
    }

    fn write_handshake(&mut self, outgoing: &mut Vec<u8>) -> Option<Keys> {
        let before = outgoing.len();
        let change = self.tls.write_hs(outgoing);
        self.count(self.side, outgoing.len() - before);
        let (keys, secrets) = match change? {
            KeyChange::Handshake { keys } => (keys, None),
            KeyChange::OneRtt { keys, next } => (keys, Some(next)),
        };
        (self.has_handshake_keys, self.secrets) = (true, secrets);
        Some(for_quinn(keys))
    }

    fn is_handshaking(&self) -> bool {
        self.tls.is_handshaking()
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        let read = |mut bytes: &[u8]| TransportParameters::read(self.side, &mut bytes);
        Ok(self.tls.quic_transport_parameters().map(read).transpose()?)
    }

    fn initial_keys(&self, id: &ConnectionId, side: Side) -> Keys {
        initial_keys(self.initial, id, side)
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        let next = self.secrets.as_mut().map(Secrets::next_packet_keys)?;
        Some(KeyPair { local: Box::new(next.local), remote: Box::new(next.remote) })
    }

    fn is_valid_retry(&self, original_id: &ConnectionId, header: &[u8], payload: &[u8]) -> bool {
        payload
            .split_last_chunk()
            .is_some_and(|(token, tag)| retry::tag(original_id, &[header, token].concat()) == *tag)
    }

    /// Returns no 0-RTT keys, because neither the client nor the server uses early data.
    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        None
    }

    fn early_data_accepted(&self) -> Option<bool> {
        Some(false)
    }

    /// Returns a dummy value to satisfy quinn's trait. Keyshare reads the handshake's results from
    /// this session's `observation` field instead.
    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        Some(Box::new(()))
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        None
    }

    fn export_keying_material(
        &self,
        _: &mut [u8],
        _: &[u8],
        _: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        Err(ExportKeyingMaterialError)
    }
}

pub(super) fn initial_keys(suite: Suite, id: &ConnectionId, side: Side) -> Keys {
    for_quinn(suite.keys(id, side.into(), Version::V1))
}

fn for_quinn(rustls::quic::Keys { local, remote }: rustls::quic::Keys) -> Keys {
    Keys {
        header: KeyPair { local: Box::new(local.header), remote: Box::new(remote.header) },
        packet: KeyPair { local: Box::new(local.packet), remote: Box::new(remote.packet) },
    }
}

//! Makes one of the probe's handshakes over QUIC, without opening any stream.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use miette::{Report, Result, miette};
use quinn::{Connection, ConnectionError};
use tokio::time::timeout;

use super::Outcome;
use super::diagnosis::HandshakeFailure;
use super::flight::Flight;
use super::offer::{Attempt, Offer};
use super::tcp::CLOSE_TIMEOUT;
use crate::QuicSettings;
use crate::client::dial;
use crate::client::quic::{any_port_for, port_unreachable};
use crate::quic::{self, ClientTls, Failure, Observation};

const IS_IT_QUIC: &str = "check that the server speaks QUIC on this port, and that no firewall drops UDP; or leave out --quic";

pub(super) async fn attempt(
    address: SocketAddr,
    offer: &Offer,
    time_limit: Duration,
) -> Result<Attempt> {
    let (config, recorder) = offer.configuration()?;
    let tls = ClientTls::new(config, offer.name.clone())?;
    let (observation, settings) = (tls.observation.clone(), QuicSettings::default());
    observation.keep_received();
    let mut config = quinn::ClientConfig::new(Arc::new(tls));
    // quinn's idle timeout is set longer than the probe's time limit, so that the probe's timer
    // always fires first.
    config.transport_config(settings.transport(time_limit.saturating_mul(2)).into());
    let endpoint = match settings.bind(any_port_for(address), None) {
        Ok(endpoint) => endpoint,
        Err(error) => return Ok(super::route::cannot_connect(&error).into()),
    };
    let ending = match endpoint.connect_with(config, address, &offer.name.to_str()) {
        Err(error) => Err(unreachable(miette!(help = "check the address and port", "{error}"))),
        Ok(connecting) => tokio::select! {
            biased;
            ending = timeout(time_limit, connecting) => match ending {
                Ok(ending) => ending.map_err(|error| failure(&error, &observation, time_limit)),
                Err(_) => Err(HandshakeFailure::timed_out(time_limit, IS_IT_QUIC)),
            },
            error = port_unreachable(address) => {
                Err(unreachable(miette!(help = IS_IT_QUIC, "nothing answers over UDP there: {error}")))
            }
        },
    };

    let (received, mut flight) = (observation.take_received(), Flight::default());
    flight.add_plain(&received.initial);
    if !received.decrypted.is_empty() {
        flight.add_decrypted(&received.decrypted);
    }
    let mut needs_certificate = false;
    if let Ok(connection) = &ending {
        needs_certificate =
            flight.asks_for_certificate && is_rejected(connection, &observation).await;
        quic::close(connection);
    }
    drop(timeout(CLOSE_TIMEOUT, endpoint.wait_idle()).await);
    Ok(Attempt {
        flight,
        signature_check: recorder.signature_check.get().cloned(),
        needs_certificate,
        failure: ending.err(),
    })
}

/// Returns whether the server closes the connection with a TLS alert soon after the handshake. A
/// server that requires a client certificate does so one round trip after the client has finished.
async fn is_rejected(connection: &Connection, observation: &Observation) -> bool {
    let closed = dial::within(CLOSE_TIMEOUT + 4 * connection.rtt(), connection.closed()).await;
    closed.is_ok_and(|error| matches!(Failure::of(&error, observation), Failure::Tls(_)))
}

fn failure(
    error: &ConnectionError,
    observation: &Observation,
    time_limit: Duration,
) -> HandshakeFailure {
    match Failure::of(error, observation) {
        Failure::Tls(error) => HandshakeFailure::of_tls(&error),
        Failure::Timeout => HandshakeFailure::timed_out(time_limit, IS_IT_QUIC),
        Failure::Other(error) => HandshakeFailure::new(
            Outcome::Closed,
            &miette!(help = "see the server's log", "{error}"),
        ),
    }
}

fn unreachable(error: Report) -> HandshakeFailure {
    HandshakeFailure::fatal(Outcome::Unreachable, &error)
}

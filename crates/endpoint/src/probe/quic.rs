//! One QUIC handshake, which opens no stream.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use miette::{Report, Result, miette};
use quinn::{Connection, ConnectionError};
use tokio::time::timeout;

use super::Outcome;
use super::diagnosis::Setback;
use super::flight::Flight;
use super::offer::{Attempt, Offer};
use super::tcp::PARTING;
use crate::QuicSettings;
use crate::client::dial;
use crate::client::quic::{any_port_for, found_closed};
use crate::quic::{self, ClientTls, Failure, Observation};

const IS_IT_QUIC: &str = "check that the server speaks QUIC on this port, and that no firewall drops UDP; or leave out --quic";

pub(super) async fn attempt(
    address: SocketAddr,
    offer: &Offer,
    patience: Duration,
) -> Result<Attempt> {
    let (config, witness) = offer.configuration()?;
    let tls = ClientTls::new(config, offer.name.clone())?;
    let (observation, settings) = (tls.observation.clone(), QuicSettings::default());
    observation.keep_received();
    let mut config = quinn::ClientConfig::new(Arc::new(tls));
    // Our own timer must come first, since quinn's would not tell silence from a slow handshake.
    config.transport_config(settings.transport(patience.saturating_mul(2)).into());
    let endpoint = match settings.bind(any_port_for(address), None) {
        Ok(endpoint) => endpoint,
        Err(error) => return Ok(super::route::cannot_connect(&error).into()),
    };
    let ending = match endpoint.connect_with(config, address, &offer.name.to_str()) {
        Err(error) => Err(unreachable(miette!(help = "check the address and port", "{error}"))),
        Ok(connecting) => tokio::select! {
            biased;
            ending = timeout(patience, connecting) => match ending {
                Ok(ending) => ending.map_err(|error| setback(&error, &observation, patience)),
                Err(_) => Err(Setback::silence(patience, IS_IT_QUIC)),
            },
            error = found_closed(address) => {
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
        needs_certificate = flight.asks_for_certificate && objects(connection, &observation).await;
        quic::close(connection);
    }
    drop(timeout(PARTING, endpoint.wait_idle()).await);
    Ok(Attempt {
        flight,
        proof: witness.proof.get().cloned(),
        needs_certificate,
        setback: ending.err(),
    })
}

/// A server that needs a client certificate objects a round trip after our side is done.
async fn objects(connection: &Connection, observation: &Observation) -> bool {
    let closed = dial::within(PARTING + 4 * connection.rtt(), connection.closed()).await;
    closed.is_ok_and(|error| matches!(Failure::of(&error, observation), Failure::Tls(_)))
}

fn setback(error: &ConnectionError, observation: &Observation, patience: Duration) -> Setback {
    match Failure::of(error, observation) {
        Failure::Tls(error) => Setback::of_tls(&error),
        Failure::Silence => Setback::silence(patience, IS_IT_QUIC),
        Failure::Other(error) => {
            Setback::new(Outcome::Closed, &miette!(help = "see the server's log", "{error}"))
        }
    }
}

fn unreachable(error: Report) -> Setback {
    Setback::conclusive(Outcome::Unreachable, &error)
}

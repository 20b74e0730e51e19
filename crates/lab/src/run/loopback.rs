//! Runs the handshake of each TLS configuration of a scenario over loopback, which needs no
//! privilege. Tests compare these real handshakes with the sizes that `keyshare cost` predicts.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use keyshare_endpoint::{Handshake, Keys};
use keyshare_netsim::End;
use miette::Result;

use super::chains;
use crate::lane::{runtime, tls};
use crate::{Engine, Scenario, quic};

/// Performs a real handshake over loopback for each TLS configuration of the scenario, and returns
/// the handshakes. They use the scenario's first HTTP version. Before each one, the client makes
/// another connection to fetch any session ticket.
pub fn rehearse(scenario: &Scenario) -> Result<Vec<Handshake>> {
    let plan = &chains::plan(scenario, Engine::Userspace, &Keys::default())?;
    let protocol = plan.transfers[0].protocol;
    let quic = |end| quic::settings(&plan.paths[0], end, &Arc::default());
    let handshake_of = async |variant| {
        let server_quic = protocol.is_quic().then(|| quic(End::Server));
        let server = tls::bind(variant, (Ipv4Addr::LOCALHOST, 0).into(), server_quic).await?;
        let address = SocketAddr::new(End::Server.address().into(), server.address()?.port());
        let resolve = format!("{address}:{}", Ipv4Addr::LOCALHOST).parse()?;
        let client = tls::client(variant, protocol, quic(End::Client))?.with_resolve(vec![resolve]);
        let target = format!("{address}/bytes/1").parse()?;
        tokio::spawn(server.run());
        client.connect(&target).await?.request(&target, 0).await?;
        Ok(client.connect(&target).await?.handshake().clone())
    };
    let runtime = runtime()?;
    plan.variants.iter().map(|variant| runtime.block_on(handshake_of(variant))).collect()
}

//! Each variant's handshake on loopback, which needs no privilege. It is what the sizes that
//! `cost` works out are tested against.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use keyshare_endpoint::{Handshake, Keys};
use keyshare_netsim::End;
use miette::Result;

use super::chains;
use crate::lane::{runtime, tls};
use crate::{Engine, Scenario};

/// One real handshake of each variant on loopback, after another that fetches any ticket.
pub fn rehearse(scenario: &Scenario) -> Result<Vec<Handshake>> {
    let plan = &chains::plan(scenario, Engine::Userspace, &Keys::default())?;
    let rehearsal = async |variant| {
        let server = tls::bind(variant, (Ipv4Addr::LOCALHOST, 0).into()).await?;
        let address = SocketAddr::new(End::Server.address().into(), server.address()?.port());
        let detour = format!("{address}:{}", Ipv4Addr::LOCALHOST).parse()?;
        let client = tls::client(variant)?.with_resolve(vec![detour]);
        let target = format!("{address}/bytes/1").parse()?;
        tokio::spawn(server.run());
        client.connect(&target).await?.get(&target, &mut io::sink()).await?;
        Ok(client.connect(&target).await?.handshake().clone())
    };
    let runtime = runtime()?;
    plan.variants.iter().map(|variant| runtime.block_on(rehearsal(variant))).collect()
}

//! The client and the server that a variant asks for.

use std::net::SocketAddr;
use std::time::Duration;

use keyshare_endpoint::{
    Client, ClientAuth, Identity, Limits, Protocol, Provider, QuicSettings, Roots, Server,
    ServerSettings, TlsOptions,
};
use miette::{Context, Result};

use crate::plan::Prepared;

/// The lab's own timeout, which is always shorter, is the one that ends a sample.
const PATIENCE: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) fn client(variant: &Prepared, protocol: Protocol, quic: QuicSettings) -> Result<Client> {
    let Prepared { name, tls, chain, client_chain, .. } = variant;
    let mut client = Client::for_lab(provider(variant)?, tls.group, tls.retry, chain, PATIENCE)?
        .with_protocol(protocol);
    if protocol.is_quic() {
        client = client.with_quic(quic);
    }
    if tls.uses_token(protocol) {
        client = client.with_address_token();
    }
    if tls.resumption {
        client = client.with_resumption();
    }
    if tls.compression {
        client = client.with_compression();
    }
    if let Some(chain) = client_chain {
        client = client.with_identity(&Identity::of(chain)?)?;
    }
    match tls.client_hello_bytes {
        Some(bytes) => {
            client.with_client_hello_bytes(bytes).wrap_err_with(|| format!("[[tls]] {name:?}"))
        }
        None => Ok(client),
    }
}

/// With settings for QUIC, it listens on UDP as well as on TCP.
pub(crate) async fn bind(
    variant: &Prepared,
    address: SocketAddr,
    quic: Option<QuicSettings>,
) -> Result<Server> {
    let client_roots = variant.client_chain.as_ref().map(Roots::of);
    let settings = ServerSettings {
        tls: TlsOptions::only(provider(variant)?, variant.tls.group),
        limits: Limits { handshake: PATIENCE, idle: PATIENCE, ..Limits::default() },
        // Tickets add bytes.
        tickets: variant.tls.resumption,
        compression: variant.tls.compression,
        client_auth: client_roots.transpose()?.map(|roots| ClientAuth { roots, required: true }),
        quic,
        address_validation: variant.tls.address_validation,
        uploads: true,
        ..ServerSettings::default()
    };
    Server::bind(address, &[Identity::of(&variant.chain)?], &settings).await
}

/// A guest has a CPU of its own, so the scenario's library may turn out not to run here.
fn provider(Prepared { name, tls, .. }: &Prepared) -> Result<Provider> {
    let Some(library) = tls.ml_kem else { return Ok(tls.provider) };
    tls.provider.with_ml_kem(library).wrap_err_with(|| format!("[[tls]] {name:?}"))
}

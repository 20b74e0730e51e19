//! Configures the TLS client and the built-in TLS server from one `[[tls]]` table of a scenario.

use std::net::SocketAddr;
use std::time::Duration;

use keyshare_endpoint::{
    Client, ClientAuth, Identity, Limits, Protocol, Provider, QuicSettings, Roots, Server,
    ServerSettings, TlsOptions,
};
use miette::{Context, Result};

use crate::plan::PreparedVariant;

/// The timeout given to the client and the server. It is long enough never to fire, so that only
/// the lab's per-sample timeout ends a sample.
const ENDPOINT_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) fn client(
    variant: &PreparedVariant,
    protocol: Protocol,
    quic: QuicSettings,
) -> Result<Client> {
    let PreparedVariant { name, tls, chain, client_chain, .. } = variant;
    let mut client =
        Client::for_lab(provider(variant)?, tls.group, tls.retry, chain, ENDPOINT_TIMEOUT)?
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

/// Binds the built-in server for one TLS configuration to `address`. The server listens on TCP, and
/// also on UDP if `quic` is given.
pub(crate) async fn bind(
    variant: &PreparedVariant,
    address: SocketAddr,
    quic: Option<QuicSettings>,
) -> Result<Server> {
    let client_roots = variant.client_chain.as_ref().map(Roots::of);
    let settings = ServerSettings {
        tls: TlsOptions::only(provider(variant)?, variant.tls.group),
        limits: Limits { handshake: ENDPOINT_TIMEOUT, idle: ENDPOINT_TIMEOUT, ..Limits::default() },
        // Session tickets add bytes to a connection, so they are sent only if the variant resumes.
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

/// Returns the cryptography provider of a TLS configuration, with the ML-KEM library that the
/// configuration asks for. This can fail inside a QEMU virtual machine, whose emulated CPU may not
/// support a library that the host does.
fn provider(PreparedVariant { name, tls, .. }: &PreparedVariant) -> Result<Provider> {
    let Some(library) = tls.ml_kem else { return Ok(tls.provider) };
    tls.provider.with_ml_kem(library).wrap_err_with(|| format!("[[tls]] {name:?}"))
}

//! The summary that `keyshare get` prints for a single request, as text or JSON.

use std::fmt;

use keyshare_basics::thousands;
use keyshare_endpoint::{Exchange, Protocol, Provider, Proxy};
use serde::Serialize;

/// The measurements of one request, with the crypto provider and the proxy that the client used.
#[derive(Serialize)]
pub(crate) struct Fetched {
    provider: &'static str,
    backend: Option<&'static str>,
    ml_kem: &'static str,
    pub(super) proxy: Option<String>,
    #[serde(flatten)]
    exchange: Exchange,
}

impl Fetched {
    pub(super) fn new(provider: Provider, exchange: Exchange) -> Self {
        let ml_kem = provider.ml_kem().name();
        Self {
            provider: provider.name(),
            backend: provider.backend(),
            ml_kem,
            proxy: None,
            exchange,
        }
    }

    pub(super) fn through(self, proxy: Option<&Proxy>) -> Self {
        Self { proxy: proxy.map(ToString::to_string), ..self }
    }
}

impl fmt::Display for Fetched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Exchange { protocol, handshake, transfer, client_share_bytes, server_share_bytes } =
            &self.exchange;
        let negotiated = &handshake.negotiated;
        let strength = if negotiated.post_quantum { "post-quantum" } else { "classical" };
        let shares = [client_share_bytes, server_share_bytes].map(|&bytes| thousands(bytes as u64));
        let parts =
            self.backend.map(|name| format!(", backend {name}, ML-KEM from {}", self.ml_kem));
        writeln!(f, " Key exchange  {} ({strength})", negotiated.group)?;
        writeln!(
            f,
            " Key shares    {} bytes from the client, {} from the server",
            shares[0], shares[1]
        )?;
        writeln!(f, " Cipher suite  {}", negotiated.cipher_suite)?;
        writeln!(f, " Handshake     TLS 1.3, {}", negotiated.handshake_kind)?;
        match protocol {
            Protocol::Http1 => {}
            Protocol::Http2 => writeln!(f, " Protocol      {protocol}")?,
            Protocol::Http3 => {
                writeln!(f, " Protocol      {protocol} over QUIC; bytes are UDP payloads")?
            }
        }
        if let Some(proxy) = &self.proxy {
            writeln!(f, " Proxy         {proxy}; the TCP connect includes its tunnel")?;
        }
        writeln!(f, " Certificates  {} bytes, verified", thousands(handshake.chain_bytes))?;
        writeln!(f, " Provider      {}{}", self.provider, parts.unwrap_or_default())?;
        writeln!(
            f,
            " Response      HTTP {}, body of {} bytes",
            transfer.status,
            thousands(transfer.body_bytes)
        )?;

        let handshake_bytes = [handshake.handshake_bytes_sent, handshake.handshake_bytes_received];
        let total_bytes = [transfer.bytes_sent, transfer.bytes_received];
        let http_bytes = [0, 1].map(|way| total_bytes[way] - handshake_bytes[way]);
        write!(f, "\n {:20}{:>12}{:>12}{:>16}", "", "time", "bytes sent", "bytes received")?;
        let connect =
            (!protocol.is_quic()).then_some(("TCP connect", handshake.connect_ms, [0, 0]));
        let handshake_name = if protocol.is_quic() { "QUIC handshake" } else { "TLS handshake" };
        for (phase, time, bytes) in connect.into_iter().chain([
            (handshake_name, handshake.handshake_ms - handshake.connect_ms, handshake_bytes),
            ("Request and response", transfer.ttlb_ms - handshake.handshake_ms, http_bytes),
            ("Total", transfer.ttlb_ms, total_bytes),
        ]) {
            let [sent, received] = bytes.map(thousands);
            write!(f, "\n {phase:20}{time:9.2} ms{sent:>12}{received:>16}")?;
        }
        Ok(())
    }
}

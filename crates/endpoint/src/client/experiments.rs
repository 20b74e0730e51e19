//! Client options that only the lab's experiments use, such as resumption and ClientHello padding.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use miette::{IntoDiagnostic, Result, bail};
use rustls::ClientConnection;
use rustls::client::{KeyShareSelection, KeyShareSelector, Resumption};
use rustls::crypto::SupportedKxGroup;

use super::Client;
use crate::{Group, Issued, Provider, Roots, TlsOptions, compression};

impl Client {
    /// Makes a client that trusts the CA of the `server` chain and negotiates `group`. With
    /// `retry`, the first ClientHello has a key share only for another group, which forces a
    /// HelloRetryRequest.
    pub fn for_lab(
        provider: Provider,
        group: Group,
        retry: bool,
        server: &Issued,
        time_limit: Duration,
    ) -> Result<Self> {
        let decoy = if group == Group::X25519 { Group::P256 } else { Group::X25519 };
        let groups = retry.then_some(decoy).into_iter().chain([group]).collect();
        let options = TlsOptions { provider, groups: Some(groups) };
        let mut client = Self::new(&options, Some(Roots::of(server)?), time_limit)?;
        if retry {
            Arc::make_mut(&mut client.config).kx_selector = &FirstOnly;
        }
        Ok(client)
    }

    /// Makes the client store the server's session tickets, and resume a session whenever it has a
    /// ticket.
    pub fn with_resumption(mut self) -> Self {
        Arc::make_mut(&mut self.config).resumption = Resumption::default();
        Self { keeps_tickets: true, ..self }
    }

    /// Makes the client store the last address validation token that a QUIC server sent, and
    /// present that token on every later connection.
    pub fn with_address_token(self) -> Self {
        Self { quic: self.quic.with_token(), ..self }
    }

    /// Returns a new client with the same settings, but with no session tickets and no QUIC token.
    /// The new client shares this client's UDP socket if the socket is already bound.
    pub fn fresh_client(&self) -> Self {
        let fresh = Self {
            config: self.config.clone(),
            rules: self.rules.clone(),
            proxy: self.proxy.clone(),
            quic: self.quic.for_fresh_client(),
            ..*self
        };
        if self.keeps_tickets { fresh.with_resumption() } else { fresh }
    }

    /// Enables Brotli certificate compression (RFC 8879), for both the server's chain and the
    /// client's.
    pub fn with_compression(mut self) -> Self {
        let config = Arc::make_mut(&mut self.config);
        config.cert_compressors = vec![rustls::compress::BROTLI_COMPRESSOR];
        config.cert_decompressors = vec![rustls::compress::BROTLI_DECOMPRESSOR];
        config.cert_compression_cache = compression::cache();
        self
    }

    /// Pads the first ClientHello to `bytes` bytes, not counting any session ticket. A ClientHello
    /// that is only one byte too short stays as it is. Over TCP the size includes the record
    /// header. Call this method last, because other settings change the size of the ClientHello.
    ///
    /// rustls has no padding extension, so the padding consists of ALPN names that no server
    /// speaks.
    pub fn with_client_hello_bytes(mut self, bytes: u64) -> Result<Self> {
        /// The size of the longest ALPN entry: a length byte and a name of 255 bytes. The shortest
        /// entry has two bytes, so padding that takes several entries must not leave just one byte
        /// for the last.
        const LONGEST_ENTRY: usize = 256;
        let name = Ipv4Addr::LOCALHOST.into();
        let natural = if self.protocol.is_quic() {
            self.quic_client_hello_bytes(name)?
        } else {
            let mut trial = ClientConnection::new(self.config.clone(), name).into_diagnostic()?;
            trial.write_tls(&mut Vec::new()).into_diagnostic()?
        };
        let Some(mut missing) = (bytes as usize).checked_sub(natural) else {
            bail!(
                help = format!("ask for {natural} or more, or leave client_hello_bytes out"),
                "the ClientHello has {natural} bytes with no padding, so it cannot have {bytes}"
            );
        };
        let protocols = &mut Arc::make_mut(&mut self.config).alpn_protocols;
        while missing > 1 {
            let entry = if missing > LONGEST_ENTRY { LONGEST_ENTRY - 1 } else { missing };
            protocols.push(vec![b'x'; entry - 1]);
            missing -= entry;
        }
        Ok(self)
    }
}

#[derive(Debug)]
struct FirstOnly;

impl KeyShareSelector for FirstOnly {
    fn select_key_shares(
        &self,
        _: Option<usize>,
        _: &[&'static dyn SupportedKxGroup],
    ) -> KeyShareSelection {
        KeyShareSelection::new().with(0)
    }
}

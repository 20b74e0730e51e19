//! What only the lab asks of a client.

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
    /// Trusts the issuer of `server`, and wants `group`. With `retry`, its first ClientHello has a
    /// share for another group only, so that the server must ask again.
    pub fn for_lab(
        provider: Provider,
        group: Group,
        retry: bool,
        server: &Issued,
        patience: Duration,
    ) -> Result<Self> {
        let decoy = if group == Group::X25519 { Group::P256 } else { Group::X25519 };
        let groups = retry.then_some(decoy).into_iter().chain([group]).collect();
        let options = TlsOptions { provider, groups: Some(groups) };
        let mut client = Self::new(&options, Some(Roots::of(server)?), patience)?;
        if retry {
            Arc::make_mut(&mut client.config).kx_selector = &FirstOnly;
        }
        Ok(client)
    }

    /// Keeps the server's tickets, and resumes with one if it has any.
    pub fn with_resumption(mut self) -> Self {
        Arc::make_mut(&mut self.config).resumption = Resumption::default();
        Self { keeps_tickets: true, ..self }
    }

    /// Keeps the last address token that a QUIC server sent, and presents it on every later
    /// connection.
    pub fn with_address_token(self) -> Self {
        Self { quic: self.quic.with_token(), ..self }
    }

    /// Makes a client with the same settings, which has no tickets and no token yet. It shares the
    /// UDP socket of this one if that is bound already, and otherwise binds its own.
    pub fn another_visitor(&self) -> Self {
        let visitor = Self {
            config: self.config.clone(),
            rules: self.rules.clone(),
            proxy: self.proxy.clone(),
            quic: self.quic.for_another_visitor(),
            ..*self
        };
        if self.keeps_tickets { visitor.with_resumption() } else { visitor }
    }

    /// Offers to take certificates compressed with Brotli (RFC 8879), and compresses its own.
    pub fn with_compression(mut self) -> Self {
        let config = Arc::make_mut(&mut self.config);
        config.cert_compressors = vec![rustls::compress::BROTLI_COMPRESSOR];
        config.cert_decompressors = vec![rustls::compress::BROTLI_DECOMPRESSOR];
        config.cert_compression_cache = compression::cache();
        self
    }

    /// Pads the first ClientHello to this many bytes, or to one fewer if only one is missing. A
    /// ticket comes on top. Call this last, since other settings add to the ClientHello. Over
    /// TCP the size includes the header of the record, and QUIC has no records.
    ///
    /// rustls has no padding extension, so the padding is names of application protocols that
    /// no server speaks.
    pub fn with_client_hello_bytes(mut self, bytes: u64) -> Result<Self> {
        /// A name has 1 to 255 bytes after its length, so the last entry must be left at least two.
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

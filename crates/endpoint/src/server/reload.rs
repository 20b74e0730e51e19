//! Replaces the certificates of a running server.

use std::sync::Arc;

use miette::Result;

use super::{ClientAuth, Shared};
use crate::{Identity, locked};

/// The server's chains and trusted client CAs, which a reload replaces together.
pub struct Certificates {
    /// The server's chains and keys. Each client gets the first whose signature scheme it supports.
    pub identities: Arc<[Identity]>,
    /// The CAs that client certificates must come from, or `None` if the server asks for no
    /// certificate.
    pub client_auth: Option<ClientAuth>,
}

/// A handle through which the certificates of a running server can be replaced.
#[derive(Clone)]
pub struct Reloader(pub(super) Arc<Shared>);

impl Reloader {
    /// Switches new connections to the `loaded` certificates, and counts the success or failure in
    /// the metrics. An error changes nothing, and open connections are never affected. Earlier
    /// session tickets stop working, because they would admit a client whose CA has been removed.
    pub fn reload(&self, loaded: Result<Certificates>) -> Result<()> {
        let outcome = loaded.and_then(|Certificates { identities, client_auth }| {
            let renewed = self.0.acceptor().renewed(&identities, client_auth.as_ref())?;
            *locked(&self.0.acceptor) = Arc::new(renewed);
            Ok(())
        });
        self.0.metrics.reloaded(outcome.is_ok());
        outcome
    }
}

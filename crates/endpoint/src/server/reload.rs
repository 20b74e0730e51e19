//! Giving a running server other certificates.

use std::sync::Arc;

use miette::Result;

use super::{ClientAuth, Shared};
use crate::{Identity, locked};

/// What a reload replaces.
pub struct Certificates {
    /// A client gets the first of these that it can verify.
    pub identities: Arc<[Identity]>,
    /// Whether the server asks clients for a certificate, and from which CAs.
    pub client_auth: Option<ClientAuth>,
}

/// A handle by which a running server gets other certificates.
#[derive(Clone)]
pub struct Reloader(pub(super) Arc<Shared>);

impl Reloader {
    /// Uses what was `loaded` for each client that connects from now on, and counts the outcome.
    /// An error changes nothing, and open connections go on either way. Earlier tickets no longer
    /// resume, since they would let in a client whose CA has been removed.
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

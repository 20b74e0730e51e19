//! Loads the server's certificates, at startup and again on each SIGHUP.

use std::path::PathBuf;
use std::sync::Arc;

use keyshare_basics::printable;
use keyshare_endpoint::{Certificates, ClientAuth, Identity, Reloader, Role, Roots};
use miette::{Report, Result};
use tempfile::NamedTempFile;

use super::detached::detached;
use super::{Arguments, ClientAuthMode, temporary};
use crate::signals::ReloadRequests;

/// The sources of the server's certificate and of the CAs for client certificates. The server keeps
/// them so that it can reload.
pub(super) struct Sources {
    server: ServerIdentity,
    client_ca: Option<PathBuf>,
    client_auth: ClientAuthMode,
}

enum ServerIdentity {
    Files {
        chain: PathBuf,
        key: PathBuf,
    },
    /// Certificates that were generated at startup. A reload does not replace them, because clients
    /// have been told to trust their root.
    Temporary(Arc<[Identity]>),
}

impl Sources {
    /// Takes the sources from the command line. Without `--cert`, generates temporary certificates,
    /// and also returns the file that holds their root.
    pub(super) fn of(arguments: &Arguments) -> Result<(Arc<Self>, Option<NamedTempFile>)> {
        let (server, root) = match arguments.cert.clone().zip(arguments.key.clone()) {
            Some((chain, key)) => (ServerIdentity::Files { chain, key }, None),
            None => {
                let (identities, root) = temporary::issue(arguments)?;
                (ServerIdentity::Temporary(identities.into()), Some(root))
            }
        };
        let (client_ca, client_auth) = (arguments.client_ca.clone(), arguments.client_auth);
        Ok((Arc::new(Self { server, client_ca, client_auth }), root))
    }

    /// Reads the certificate, key and client CA files, and returns their contents with any
    /// warnings.
    pub(super) fn load(&self) -> Result<(Certificates, Vec<Report>)> {
        let identities = match &self.server {
            ServerIdentity::Files { chain, key } => Arc::from([Identity::from_files(chain, key)?]),
            ServerIdentity::Temporary(identities) => identities.clone(),
        };
        let roots = self
            .client_ca
            .as_deref()
            .map(|path| Roots::from_file(path, Role::Client))
            .transpose()?;
        let warnings = identities.iter().flat_map(Identity::warnings);
        let warnings = warnings.chain(roots.iter().flat_map(Roots::warnings)).collect();
        let required = self.client_auth == ClientAuthMode::Required;
        let client_auth = roots.map(|roots| ClientAuth { roots, required });
        Ok((Certificates { identities, client_auth }, warnings))
    }

    /// Reloads the certificates on each SIGHUP, forever. A failed reload keeps the old
    /// certificates.
    pub(super) async fn reload_on(self: Arc<Self>, mut requests: ReloadRequests, server: Reloader) {
        loop {
            requests.next().await;
            if matches!(self.server, ServerIdentity::Temporary(_)) && self.client_ca.is_none() {
                tracing::warn!("nothing to reload: the certificate is temporary");
                continue;
            }
            let sources = self.clone();
            let loaded = detached(move || sources.load()).await.map(|(certificates, warnings)| {
                for (warning, help) in warnings.iter().map(cause_and_help) {
                    tracing::warn!(warning, help, "the reloaded certificates have a flaw");
                }
                certificates
            });
            match server.reload(loaded) {
                Ok(()) => tracing::info!("reloaded the certificates"),
                Err(error) => {
                    let (error, help) = cause_and_help(&error);
                    tracing::error!(error, help, "cannot reload, so the old certificates stay");
                }
            }
        }
    }
}

fn cause_and_help(report: &Report) -> (String, Option<String>) {
    (printable(&format!("{report:#}")), report.help().map(|help| printable(&help.to_string())))
}

//! Loading the server's certificates, at the start and again on request.

use std::path::PathBuf;
use std::sync::Arc;

use keyshare_basics::printable;
use keyshare_endpoint::{Certificates, ClientAuth, Identity, Reloader, Role, Roots};
use miette::{Report, Result};
use tempfile::NamedTempFile;

use super::detached::detached;
use super::{Arguments, Need, temporary};
use crate::signals::ReloadRequests;

/// Where the certificates come from.
pub(super) struct Sources {
    own: Own,
    client_ca: Option<PathBuf>,
    client_auth: Need,
}

enum Own {
    Files {
        chain: PathBuf,
        key: PathBuf,
    },
    /// A reload keeps these, since clients have been told to trust their root.
    Temporary(Arc<[Identity]>),
}

impl Sources {
    /// Also gives the file of the temporary root, if the arguments name no certificate.
    pub(super) fn of(arguments: &Arguments) -> Result<(Arc<Self>, Option<NamedTempFile>)> {
        let (own, root) = match arguments.cert.clone().zip(arguments.key.clone()) {
            Some((chain, key)) => (Own::Files { chain, key }, None),
            None => {
                let (identities, root) = temporary::issue(arguments)?;
                (Own::Temporary(identities.into()), Some(root))
            }
        };
        let (client_ca, client_auth) = (arguments.client_ca.clone(), arguments.client_auth);
        Ok((Arc::new(Self { own, client_ca, client_auth }), root))
    }

    /// Reads the files as they are now, and gives any warnings about them too.
    pub(super) fn load(&self) -> Result<(Certificates, Vec<Report>)> {
        let identities = match &self.own {
            Own::Files { chain, key } => Arc::from([Identity::from_files(chain, key)?]),
            Own::Temporary(identities) => identities.clone(),
        };
        let roots = self
            .client_ca
            .as_deref()
            .map(|path| Roots::from_file(path, Role::Client))
            .transpose()?;
        let warnings = identities.iter().flat_map(Identity::warnings);
        let warnings = warnings.chain(roots.iter().flat_map(Roots::warnings)).collect();
        let required = self.client_auth == Need::Required;
        let client_auth = roots.map(|roots| ClientAuth { roots, required });
        Ok((Certificates { identities, client_auth }, warnings))
    }

    pub(super) async fn reload_on(self: Arc<Self>, mut requests: ReloadRequests, server: Reloader) {
        loop {
            requests.next().await;
            if matches!(self.own, Own::Temporary(_)) && self.client_ca.is_none() {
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

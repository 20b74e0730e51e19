//! The flags with which `get` and `probe` choose how to connect to a server and which CAs to trust.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use keyshare_endpoint::{Proxies, Proxy, Resolve, Role, Roots, Target};
use miette::{Result, ensure, miette};

use crate::arguments::{self, with_help};
use crate::output::warn;

#[derive(Args)]
pub(crate) struct ConnectionArguments {
    /// Trust only the CA certificates in this file [default: the system's]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Connect to ADDRESS for this host and port, as curl does; may be repeated
    #[arg(long, value_name = "HOST:PORT:ADDRESS", value_parser = with_help(Resolve::from_str))]
    resolve: Vec<Resolve>,
    /// Connect through this HTTP proxy; '' means no proxy [default: HTTPS_PROXY, except for hosts
    /// in NO_PROXY]
    #[arg(long, value_name = "URL", value_parser = with_help(Proxies::from_str))]
    proxy: Option<Proxies>,
}

impl ConnectionArguments {
    pub(crate) fn roots(&self) -> Result<Option<Roots>> {
        self.ca.as_deref().map(|path| arguments::roots(path, Role::Server)).transpose()
    }

    /// Returns the `--resolve` rules, and warns if there are rules but none applies to any of the
    /// `targets`. Otherwise a mistyped rule would silently connect the user to a different server
    /// than intended. The warning refers to the targets as `name`.
    pub(crate) fn resolve_rules<'a>(
        &self,
        mut targets: impl Iterator<Item = &'a Target>,
        name: &str,
    ) -> Vec<Resolve> {
        let has_rule = |target| self.resolve.iter().any(|rule| rule.applies_to(target));
        if !self.resolve.is_empty() && !targets.any(has_rule) {
            warn(&miette!(
                help = "give it the same host and port",
                "no --resolve applies to {name}"
            ));
        }
        self.resolve.clone()
    }

    pub(crate) fn proxies(&self) -> Proxies {
        self.proxy.clone().unwrap_or(Proxies::Environment)
    }

    /// Returns the proxy for a TCP connection to `target`, or `None` if the connection is direct.
    pub(crate) fn proxy_for(&self, target: &Target) -> Result<Option<Proxy>> {
        self.proxies().for_target(target, &self.resolve)
    }

    /// Checks whether a proxy applies to any of the QUIC targets, since an HTTP proxy cannot carry
    /// QUIC. A proxy from `--proxy` is an error, and a proxy from the environment gets a warning.
    pub(crate) fn check_direct<'a>(
        &self,
        mut over_quic: impl Iterator<Item = &'a Target>,
    ) -> Result<()> {
        if over_quic.any(|target| !matches!(self.proxy_for(target), Ok(None))) {
            let (cause, help) =
                ("a proxy cannot carry QUIC", "add --proxy '' to say that QUIC may go directly");
            ensure!(self.proxy.is_none(), help = "leave out --proxy, or use TCP", "{cause}");
            warn(&miette!(help = help, "{cause}, so it does not go through HTTPS_PROXY"));
        }
        Ok(())
    }
}

/// Parses the `--timeout` of `get` and `probe`. A number with no unit means seconds, as in curl.
pub(crate) fn curl_timeout(text: &str) -> Result<Duration> {
    let unit = if text.trim().parse::<f64>().is_ok() { "s" } else { "" };
    arguments::timeout(&format!("{text}{unit}"))
}

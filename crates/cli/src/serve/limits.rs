//! The flags of `keyshare serve` that limit connections, waiting times and response sizes.

use std::time::Duration;

use clap::Args;
use keyshare_endpoint::{Limits, MAX_BODY_BYTES};
use keyshare_lab::units;
use miette::{Result, ensure};

use crate::arguments::{timeout, with_help};

/// How many file descriptors to allow for the listener, the logs and the tokio runtime.
const OTHER_DESCRIPTORS: u64 = 32;

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(super) struct LimitArguments {
    /// The most connections that may be open at once; further clients wait to be accepted
    #[arg(long, value_name = "N", default_value_t = Limits::default().connections, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
    /// The most connections that one IPv4 address or IPv6 /64 may have open; further ones are
    /// refused [default: no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_connections_per_address: Option<u32>,
    /// How long a client may take to finish its handshake
    #[arg(long, value_name = "TIME", default_value = default_text(Limits::default().handshake), value_parser = with_help(timeout))]
    handshake_timeout: Duration,
    /// How long a client may take to send a whole request, or to read more of a response
    #[arg(long, value_name = "TIME", default_value = default_text(Limits::default().idle), value_parser = with_help(timeout))]
    idle_timeout: Duration,
    /// How long requests in progress may take to finish after Ctrl-C or SIGTERM
    #[arg(long, value_name = "TIME", default_value = default_text(Limits::default().shutdown), value_parser = with_help(timeout))]
    shutdown_timeout: Duration,
    /// The largest response that a client may ask for with /bytes/N
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = with_help(body_size))]
    max_bytes: u64,
}

impl LimitArguments {
    /// Returns the limits, after raising the process's file descriptor limit to fit
    /// `--max-connections`. Logs a warning if the hard limit is too low for that.
    pub(super) fn with_descriptors(&self) -> Limits {
        let needed = u64::from(self.max_connections) + OTHER_DESCRIPTORS;
        if let Ok(allowed) = rlimit::increase_nofile_limit(needed)
            && allowed < needed
        {
            tracing::warn!(allowed, needed, "`ulimit -Hn` is too low for --max-connections");
        }
        Limits {
            connections: self.max_connections,
            connections_per_address: self.max_connections_per_address,
            handshake: self.handshake_timeout,
            idle: self.idle_timeout,
            shutdown: self.shutdown_timeout,
            body_bytes: self.max_bytes,
        }
    }
}

/// Formats a duration as a flag's default value. The text is leaked because clap needs `'static`.
fn default_text(time: Duration) -> &'static str {
    format!("{}s", time.as_secs_f64()).leak()
}

fn body_size(text: &str) -> Result<u64> {
    let bytes = units::size(text)?;
    ensure!(bytes <= MAX_BODY_BYTES, help = "use 1GiB or less", "{text:?} is too large");
    Ok(bytes)
}

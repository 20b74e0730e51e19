//! The server's limits, as flags.

use std::time::Duration;

use clap::Args;
use keyshare_endpoint::{Limits, MAX_BODY_BYTES};
use keyshare_lab::units;
use miette::{Result, ensure};

use crate::arguments::{timeout, with_help};

/// For the listener, the logs and the runtime.
const OTHER_DESCRIPTORS: u64 = 32;

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(super) struct LimitArguments {
    /// Open at once; any more wait to be accepted
    #[arg(long, value_name = "N", default_value_t = Limits::default().connections, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
    /// Open at once from one IPv4 address or IPv6 /64; any more are refused [default: no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_connections_per_address: Option<u32>,
    /// For a client to finish its handshake
    #[arg(long, value_name = "TIME", default_value = shown(Limits::default().handshake), value_parser = with_help(timeout))]
    handshake_timeout: Duration,
    /// For a client to send a whole request, or to take more of a response
    #[arg(long, value_name = "TIME", default_value = shown(Limits::default().idle), value_parser = with_help(timeout))]
    idle_timeout: Duration,
    /// For the requests in flight to finish, after Ctrl-C or SIGTERM
    #[arg(long, value_name = "TIME", default_value = shown(Limits::default().shutdown), value_parser = with_help(timeout))]
    shutdown_timeout: Duration,
    /// The largest N of /bytes/N
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = with_help(body_size))]
    max_bytes: u64,
}

impl LimitArguments {
    /// Also asks the system for as many file descriptors as the connections need.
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

fn shown(time: Duration) -> &'static str {
    format!("{}s", time.as_secs_f64()).leak()
}

fn body_size(text: &str) -> Result<u64> {
    let bytes = units::size(text)?;
    ensure!(bytes <= MAX_BODY_BYTES, help = "use 1GiB or less", "{text:?} is too large");
    Ok(bytes)
}

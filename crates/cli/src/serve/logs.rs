//! The server's log, which goes to standard error. No other code in the server may write there
//! directly, because a write blocks if nobody reads the stream.

use std::sync::Arc;

use clap::{Args, ValueEnum};
use keyshare_endpoint::Spool;
use miette::{Report, Result, miette};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::output::explained;

#[derive(Args)]
#[command(next_help_heading = "Logs")]
pub(super) struct LogArguments {
    /// How much to log: warn logs failures, info adds each handshake, and debug adds each request
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    log_level: LogLevel,
    /// The log format: text for lines of key=value fields, or json for one object per line
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// A handle for writing plain-text messages to the server's standard error, whatever the log level
/// and format. The messages share the log's queue, so a stalled reader cannot block them.
#[derive(Clone)]
pub(super) struct Log(pub(super) Arc<Spool>);

impl LogArguments {
    /// Installs the global `tracing` subscriber, and a panic hook that writes through the log.
    pub(super) fn start(&self) -> Result<Log> {
        // Dropped lines are reported at the error level, so that no --log-level hides the report.
        let report =
            |lines: u64| tracing::error!(lines, "dropped lines that standard error did not take");
        let spool = Spool::standard_error(report).map_err(|error| {
            miette!(help = "raise `ulimit -u`", "cannot start the log: {error}")
        })?;
        let level = match self.log_level {
            LogLevel::Error => Level::ERROR,
            LogLevel::Warn => Level::WARN,
            LogLevel::Info => Level::INFO,
            LogLevel::Debug => Level::DEBUG,
        };
        let log = tracing_subscriber::fmt()
            .with_max_level(level)
            .with_writer(spool.clone())
            .with_target(false)
            .log_internal_errors(false);
        // Only Keyshare's events are logged, since h2 would add a debug line for every frame.
        let ours = Targets::new().with_target("keyshare", level);
        match self.log_format {
            LogFormat::Text => log.finish().with(ours).init(),
            LogFormat::Json => log.json().flatten_event(true).finish().with(ours).init(),
        }
        let (log, for_panics) = (Log(spool.clone()), Log(spool));
        std::panic::set_hook(Box::new(move |panic| {
            for_panics.note(&panic.to_string());
            for_panics.0.drain();
        }));
        Ok(log)
    }
}

impl Log {
    pub(super) fn note(&self, text: &str) {
        self.0.push(format!("{text}\n").as_bytes());
    }

    pub(super) fn warn(&self, warning: &Report) {
        self.note(&format!("warning: {}", explained(warning)));
    }
}

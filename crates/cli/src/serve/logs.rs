//! The server's log, on standard error. Nothing else may write there, since a write can block.

use std::io;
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
    /// warn has failures, info each handshake too, and debug each request
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    log_level: Detail,
    /// Lines of key=value fields, or a JSON object on each line
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Detail {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Standard error, for the messages that are plain text whatever the level and format.
#[derive(Clone)]
pub(super) struct Log(pub(super) Arc<Spool>);

impl LogArguments {
    pub(super) fn start(&self) -> Result<Log> {
        let spool = standard_error().map_err(|error| {
            miette!(help = "raise `ulimit -u`", "cannot start the log: {error}")
        })?;
        let level = match self.log_level {
            Detail::Error => Level::ERROR,
            Detail::Warn => Level::WARN,
            Detail::Info => Level::INFO,
            Detail::Debug => Level::DEBUG,
        };
        let log = tracing_subscriber::fmt()
            .with_max_level(level)
            .with_writer(spool.clone())
            .with_target(false)
            .log_internal_errors(false);
        // At the debug level, h2 would add a line for every frame.
        let ours = Targets::new().with_target("keyshare", level);
        match self.log_format {
            Format::Text => log.finish().with(ours).init(),
            Format::Json => log.json().flatten_event(true).finish().with(ours).init(),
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

fn standard_error() -> io::Result<Arc<Spool>> {
    // It is an error so that no --log-level hides it.
    let report = |lines| tracing::error!(lines, "dropped lines that standard error did not take");
    if is_regular_file() {
        Ok(Spool::direct(io::stderr(), report))
    } else {
        Spool::queued(io::stderr(), report)
    }
}

#[cfg(unix)]
fn is_regular_file() -> bool {
    use std::os::fd::AsFd;

    let file = io::stderr().as_fd().try_clone_to_owned().map(std::fs::File::from);
    file.and_then(|file| file.metadata()).is_ok_and(|metadata| metadata.is_file())
}

/// On Windows, a pipe's metadata can pass for a file's.
#[cfg(windows)]
fn is_regular_file() -> bool {
    false
}

//! The server's log, on standard error.

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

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

impl LogArguments {
    pub(super) fn start(&self) {
        let level = match self.log_level {
            Detail::Error => Level::ERROR,
            Detail::Warn => Level::WARN,
            Detail::Info => Level::INFO,
            Detail::Debug => Level::DEBUG,
        };
        let log = tracing_subscriber::fmt()
            .with_max_level(level)
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false);
        // At the debug level, h2 would add a line for every frame.
        let ours = Targets::new().with_target("keyshare", level);
        match self.log_format {
            Format::Text => log.finish().with(ours).init(),
            Format::Json => log.json().flatten_event(true).finish().with(ours).init(),
        }
    }
}

//! `keyshare speed`.

use std::time::Duration;

use clap::{Args, value_parser};
use keyshare_endpoint::thousands;
use keyshare_speed::{Backend, BackendSpeeds, Comparison, backend_named, compare};
use miette::{IntoDiagnostic, Result, miette};

use crate::arguments::with_help;
use crate::output::{note, print, warn};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Time only this backend [default: each that this CPU can run]
    #[arg(long, value_name = "NAME", value_parser = with_help(backend_named))]
    backend: Option<Backend>,
    /// How long to measure in all; longer is steadier
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Arguments { backend, seconds, json }: Arguments) -> Result<()> {
    if cfg!(debug_assertions) {
        warn(&miette!(help = "for true figures, build with --release", "this is a debug build"));
    }
    let backends = backend.map_or_else(|| Backend::available().collect(), |only| vec![only]);
    let comparison = compare(&backends, Duration::from_secs(seconds), |workload| {
        note(&format!("Timing {}", workload.name));
    })?;
    if json {
        print(&serde_json::to_string_pretty(&comparison).into_diagnostic()?)
    } else {
        print(&text(&comparison))
    }
}

fn text(comparison: &Comparison) -> String {
    let tables: Vec<_> = comparison.backends.iter().map(table).collect();
    format!(
        "CPU: {}\n\n{}\n\n\
         Rates and the ratio are at the 5th percentile of time, which noise moves least.\n\
         Above 1, Keyshare is faster.",
        comparison.cpu,
        tables.join("\n\n")
    )
}

fn table(backend: &BackendSpeeds) -> String {
    let row = |[name, ours, theirs, ratio, median]: [&str; 5]| {
        format!("{name:30}{ours:>12}{theirs:>13}{ratio:>7}{median:>14}")
    };
    let title = format!("{}{}", backend.name, if backend.default { " (default)" } else { "" });
    let mut rows = vec![row([&title, "Keyshare/s", "aws-lc-rs/s", "Ratio", "Median ratio"])];
    rows.extend(backend.operations.iter().map(|operation| {
        row([
            &format!("  {}", operation.name),
            &thousands(operation.keyshare_per_second.round() as u64),
            &thousands(operation.aws_lc_per_second.round() as u64),
            &format!("{:.2}", operation.ratio),
            &format!("{:.2}", operation.median_ratio),
        ])
    }));
    rows.join("\n")
}

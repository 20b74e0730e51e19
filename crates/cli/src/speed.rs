//! `keyshare speed`, which benchmarks Keyshare's provider against aws-lc-rs and prints the tables.

use std::time::Duration;

use clap::{Args, value_parser};
use keyshare_basics::thousands;
use keyshare_speed::{
    Backend, BackendSpeeds, Comparison, MlKem, backend_named, compare_with, ml_kem_named,
};
use miette::{IntoDiagnostic, Result, miette};

use crate::arguments::with_help;
use crate::output::{note, print, warn};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Benchmark only this backend [default: every backend that this CPU can run]
    #[arg(long, value_name = "NAME", value_parser = with_help(backend_named))]
    backend: Option<Backend>,
    /// The ML-KEM-768 library for Keyshare's provider: keyshare, pqcrypto or aws-lc [default: each
    /// backend's default]
    #[arg(long, value_name = "LIBRARY", value_parser = with_help(ml_kem_named))]
    ml_kem: Option<MlKem>,
    /// The total time to measure for, in seconds; a longer time gives steadier results
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Arguments { backend, ml_kem, seconds, json }: Arguments) -> Result<()> {
    if cfg!(debug_assertions) {
        warn(&miette!(help = "for true figures, build with --release", "this is a debug build"));
    }
    let backends = backend.map_or_else(|| Backend::available().collect(), |only| vec![only]);
    let comparison = compare_with(&backends, ml_kem, Duration::from_secs(seconds), |workload| {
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
        "CPU: {}\n\n{}\n\n{}\n\n\
         Rates, times and the ratio are at the 5th percentile of time, which noise moves\n\
         least. Above 1, Keyshare is faster.",
        comparison.cpu,
        tables.join("\n\n"),
        migration(&comparison.backends)
    )
}

fn table(backend: &BackendSpeeds) -> String {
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
    rows.push(format!("  ML-KEM library: {}", backend.ml_kem));
    rows.join("\n")
}

/// Formats the table that shows how the CPU time of a key exchange changes when a service moves
/// from plain X25519 on aws-lc-rs to X25519MLKEM768 on Keyshare.
fn migration(backends: &[BackendSpeeds]) -> String {
    let mut rows = vec![
        "From plain X25519 on aws-lc-rs to X25519MLKEM768 on Keyshare".into(),
        row(["", "Hybrid, µs", "Plain, µs", "Ratio", "Median ratio"]),
    ];
    for backend in backends {
        rows.extend(["client", "server"].iter().zip(&backend.beside_plain_x25519).map(
            |(side, exchange)| {
                row([
                    &format!("  {}, {side}", backend.name),
                    &format!("{:.1}", 1e6 / exchange.keyshare_per_second),
                    &format!("{:.1}", 1e6 / exchange.aws_lc_per_second),
                    &format!("{:.2}", exchange.ratio),
                    &format!("{:.2}", exchange.median_ratio),
                ])
            },
        ));
    }
    if let [BackendSpeeds { name, beside_plain_x25519, .. }, ..] = backends
        && let [client, server] = &beside_plain_x25519[..]
    {
        let [client, server] = [client.ratio, server.ratio].map(change);
        rows.push(format!(
            "On {name}, the move changes the CPU time of a key exchange\n\
             by {client} for a client, and by {server} for a server."
        ));
    }
    rows.join("\n")
}

/// Formats a ratio of speeds as a percentage change in time. For example, 2.0 gives `-50%`.
fn change(ratio: f64) -> String {
    format!("{:+}%", (100.0 / ratio - 100.0).round() as i64)
}

fn row([name, ours, theirs, ratio, median]: [&str; 5]) -> String {
    format!("{name:32}{ours:>12}{theirs:>13}{ratio:>7}{median:>14}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn ratio_above_1_is_a_saving_of_time() {
        assert_eq!([2.0, 1.25, 1.001, 0.5].map(super::change), ["-50%", "-20%", "+0%", "+100%"]);
    }
}

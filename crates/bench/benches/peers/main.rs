//! Measures Keyshare's speed as a ratio to other libraries (its peers), and produces the tables in
//! `docs/performance.md` and the README's chart.

mod chart;
mod manual;
mod measurement;
mod table;

use std::time::Duration;

use clap::Parser;
use keyshare_basics::cpu_name;
use keyshare_speed::workloads::{
    HANDSHAKES, HYBRID_EXCHANGE, KEY_GENERATION, ML_KEM, PLAIN_EXCHANGE, SHARED_SECRET, SIGN,
    VERIFY, Workload,
};
use keyshare_speed::{Backend, Fallible, backend_named};

use measurement::{Measurement, Plan};

/// Times Keyshare against other libraries, and prints tables in Markdown
#[derive(Parser)]
struct Arguments {
    /// Time this backend against every other library; may be repeated [default: the fastest]
    #[arg(long, value_name = "NAME", value_parser = backend_named)]
    backend: Vec<Backend>,
    /// Run only the benchmarks whose name contains TEXT, and only on the backends that --backend
    /// selects; may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// How many milliseconds to spend measuring each row of a table
    #[arg(long, value_name = "N", default_value_t = 1500)]
    milliseconds: u64,
    /// The CPU name to print, for a CPU whose model name does not show its generation
    #[arg(long, value_name = "NAME", default_value_t = cpu_name())]
    cpu: String,
    /// Write the tables into docs/performance.md, and the first backend's chart to docs/hybrid.svg
    #[arg(long, conflicts_with = "only")]
    write_docs: bool,
    /// Accepts and ignores the `--bench` flag, which Cargo passes to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// The name and the workloads of each table that compares Keyshare with all the other libraries.
const TABLES: [(&str, &[Workload]); 4] = [
    ("hybrid exchange", &HYBRID_EXCHANGE),
    ("handshakes", &HANDSHAKES),
    ("ML-KEM", &ML_KEM),
    ("25519", &[KEY_GENERATION, SHARED_SECRET, PLAIN_EXCHANGE[0], PLAIN_EXCHANGE[1], SIGN, VERIFY]),
];

/// The workloads of the "other backends" table, which compares each backend that `--backend` did
/// not select with aws-lc-rs only.
const OTHER_BACKEND_WORKLOADS: [Workload; 8] = [
    HYBRID_EXCHANGE[0],
    HYBRID_EXCHANGE[1],
    HANDSHAKES[0],
    HANDSHAKES[1],
    KEY_GENERATION,
    SHARED_SECRET,
    SIGN,
    VERIFY,
];

fn main() -> Fallible<()> {
    let Arguments { backend: mut chosen, only, milliseconds, cpu, write_docs, .. } =
        Parser::parse();
    if chosen.is_empty() {
        chosen.push(Backend::detect());
    }
    let budget = Duration::from_millis(milliseconds);
    let is_wanted = |workload: &&Workload| {
        let name = workload.name.to_lowercase();
        only.is_empty() || only.iter().any(|text| name.contains(&text.to_lowercase()))
    };

    let (mut plans, mut lengths) = (Vec::new(), Vec::new());
    for (_, workloads) in TABLES {
        let wanted = Vec::from_iter(workloads.iter().filter(is_wanted));
        lengths.push(chosen.len() * wanted.len());
        for &backend in &chosen {
            for workload in &wanted {
                plans.push(Plan::beside_every_peer(workload, backend)?);
            }
        }
    }
    if plans.is_empty() {
        return Err(format!("no operation has any of {only:?} in its name").into());
    }
    for backend in Backend::available().filter(|each| only.is_empty() && !chosen.contains(each)) {
        for workload in &OTHER_BACKEND_WORKLOADS {
            plans.push(Plan::beside_aws_lc(workload, backend)?);
        }
    }
    eprintln!("Measuring for about {} s", budget.mul_f64(plans.len() as f64).as_secs());
    let measured = Measurement::take_all(plans, budget)?;

    let (mut parts, mut rest) = (vec![("CPU", format!("CPU: {cpu}"))], &measured[..]);
    for ((name, _), length) in TABLES.into_iter().zip(lengths).filter(|table| table.1 > 0) {
        let rows;
        (rows, rest) = rest.split_at(length);
        parts.push((name, table::by_peer(rows)));
    }
    if only.is_empty() {
        let columns = Vec::from_iter(rest.chunks(OTHER_BACKEND_WORKLOADS.len()));
        parts.push(("other backends", table::by_backend(&columns)));
    }
    parts.iter().for_each(|(_, text)| println!("{text}\n"));
    println!("Ratios at the 5th percentile (and the median); above 1, Keyshare is faster.");

    if write_docs {
        // The first two rows are the two sides of the hybrid exchange on the first backend.
        manual::write(&parts, &chart::draw([&measured[0], &measured[1]], &cpu))?;
    }
    Ok(())
}

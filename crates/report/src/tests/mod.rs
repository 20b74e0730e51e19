//! Tests of the lab's reports, and the made-up runs that they report on.

mod charts;
mod conclusions;
mod spreadsheet;
mod tables;
mod timelines;
mod warnings;

use keyshare_endpoint::Protocol;
use keyshare_lab::record::{
    CalibrationRecord, Network, RunRecord, ScenarioRecord, Setup, TransferRecord, VariantRecord,
};
use keyshare_lab::{CellSummary, Comparison, Engine, Proportion, Summary, Times};

use crate::chart::Charts;
use crate::names::Names;
use crate::{page, table};

/// Returns `samples` times that are 1 ms apart and centred on `median`.
fn times(median: f64, samples: usize) -> Times {
    let middle = ((samples - 1) / 2) as f64;
    Times::new((0..samples).map(|rank| median + rank as f64 - middle).collect()).unwrap()
}

fn cell(median: f64, samples: usize) -> CellSummary {
    CellSummary {
        handshake: times(400.0, samples),
        ttfb: None,
        ttlb: times(median, samples),
        round_trips: None,
        extra_round_trip: None,
        timed_out: None,
        delayed: None,
        late_samples: 0,
        missed_packets: 0,
        lost: 7,
        queue_drops: 0,
        retransmissions: Some(9),
        timeline: None,
    }
}

/// Returns the statistics of 400 timed connections, of which the slowest `delayed` take a second
/// longer than the others.
fn lossy_cell(delayed: usize) -> CellSummary {
    let time = |rank: usize| {
        500.0 + rank as f64 / 100.0 + if rank + delayed >= 400 { 1000.0 } else { 0.0 }
    };
    let share = |count| Some(Proportion { count, total: 400 });
    CellSummary {
        ttfb: Some(times(450.0, 400)),
        ttlb: Times::new((0..400).map(time).collect()).unwrap(),
        round_trips: Some(2),
        extra_round_trip: share(delayed),
        timed_out: share(delayed / 2),
        delayed: share(delayed),
        ..cell(0.0, 400)
    }
}

/// Returns an emulated network with 1 Mbit/s and a round trip of 200 ms, after `change` has
/// modified it.
fn path(change: impl FnOnce(&mut Network)) -> Network {
    let mut network = Network {
        bandwidth_bps: 1_000_000,
        rtt_ms: 200.0,
        loss_percent: 0.0,
        initcwnd: 20,
        congestion: "cubic".into(),
        drop: "packet".into(),
        uplink_bps: None,
        jitter_ms: 0.0,
        mtu: 1500,
        queue: 1000,
        burst: 1,
        client_initcwnd: None,
        ip: Default::default(),
        preset: None,
        trace: None,
        uplink_trace: None,
    };
    change(&mut network);
    network
}

fn variant(name: &str) -> VariantRecord {
    VariantRecord {
        name: name.into(),
        group: "X25519".into(),
        provider: "keyshare".into(),
        algorithm: "ed25519".into(),
        padded_to_bytes: None,
        chain_bytes: 700,
        features: Default::default(),
    }
}

fn old_and_new() -> Vec<VariantRecord> {
    ["old", "new"].map(variant).into()
}

fn downloads(sizes: &[u64]) -> Vec<TransferRecord> {
    sizes.iter().copied().map(TransferRecord::download).collect()
}

fn over(protocol: Protocol, response_bytes: u64) -> TransferRecord {
    TransferRecord { protocol, ..TransferRecord::download(response_bytes) }
}

/// Builds the summary of a made-up lab run. `cell` is called with the indexes into `networks`,
/// `transfers` and `tls`, and returns the results for that combination.
fn run(
    networks: Vec<Network>,
    transfers: Vec<TransferRecord>,
    tls: Vec<VariantRecord>,
    cell: impl Fn(usize, usize, usize) -> CellSummary,
) -> Summary {
    let mut comparisons = Vec::new();
    for network in 0..networks.len() {
        comparisons.extend(transfers.iter().enumerate().map(|(index, transfer)| Comparison {
            network,
            transfer: transfer.clone(),
            cells: (0..tls.len()).map(|variant| cell(network, index, variant)).collect(),
        }));
    }
    let calibration = vec![CalibrationRecord::default(); networks.len()];
    let scenario = ScenarioRecord {
        name: "s".into(),
        samples: 10,
        extended_from: Vec::new(),
        pages: Vec::new(),
        seed: 1,
        timeout_ms: None,
        networks,
        transfers,
        tls,
    };
    let run =
        RunRecord::new(scenario, Engine::Userspace, Setup { calibration, ..Setup::default() });
    Summary { run, comparisons, samples: 40, expected_samples: 40 }
}

/// Returns a lab run of the TLS configurations `old` and `new` on one network, with responses of 0
/// and 200 KiB. `ttlb_ms` has the median times to last byte, each of ten samples: `old` and `new`
/// at 0 KiB, and then both at 200 KiB.
fn summary(ttlb_ms: [f64; 4]) -> Summary {
    run(vec![path(|_| {})], downloads(&[0, 204_800]), old_and_new(), |_, transfer, variant| {
        cell(ttlb_ms[2 * transfer + variant], 10)
    })
}

/// Returns a lab run on two networks. With no loss, no connection is delayed. With 3% loss, 10% of
/// the connections of the TLS configuration `old` are delayed, and 30% of those of `new`.
fn lossy_run() -> Summary {
    let paths = [0.0, 3.0].map(|loss| path(|network| network.loss_percent = loss));
    run(paths.into(), downloads(&[2048]), old_and_new(), |path, _, variant| {
        lossy_cell(path * [40, 120][variant])
    })
}

/// Returns a lab run of five certificate chain sizes on two networks, with initcwnd 10 and 20. A
/// chain costs an extra round trip above 12 KB on the first, and above 24 KB on the second.
fn chain_sweep() -> Summary {
    const SIZES_KB: [u64; 5] = [6, 12, 18, 24, 30];
    let paths = [10, 20].map(|initcwnd| path(|network| network.initcwnd = initcwnd));
    let variants = SIZES_KB.map(|size| VariantRecord {
        padded_to_bytes: Some(1000 * size),
        chain_bytes: 1000 * size,
        ..variant(&format!("hybrid, {size} KB"))
    });
    run(paths.into(), downloads(&[0]), variants.into(), |path, _, variant| {
        let count = 2 + u32::from(SIZES_KB[variant] > [12, 24][path]);
        let time = 200.0 * f64::from(count) + 5.0;
        CellSummary { handshake: times(time, 10), round_trips: Some(count), ..cell(time, 10) }
    })
}

/// Returns a lab run over TCP and QUIC. The TLS configuration `new` takes one round trip more than
/// `old` over QUIC, and the same number over TCP.
fn tcp_and_quic() -> Summary {
    let transfers = vec![over(Protocol::Http1, 2048), over(Protocol::Http3, 2048)];
    run(vec![path(|_| {})], transfers, old_and_new(), |_, transfer, variant| {
        let count = [[2, 2], [1, 2]][transfer][variant];
        let time = 200.0 * f64::from(count);
        CellSummary {
            handshake: times(time, 10),
            round_trips: Some(count),
            ..cell(time + 200.0, 10)
        }
    })
}

fn charts(summary: &Summary) -> Charts {
    Charts::of(summary, &Names::of(summary)).unwrap()
}

/// Returns a run's terminal text and HTML page with whitespace collapsed, so that a test does not
/// depend on where lines are wrapped.
fn table_and_page(summary: &Summary) -> [String; 2] {
    [table(summary), page::render(summary, &Names::of(summary), &charts(summary))]
        .map(|text| Vec::from_iter(text.split_whitespace()).join(" "))
}

fn csv(summary: &Summary) -> String {
    let mut bytes = Vec::new();
    crate::spreadsheet::write(summary, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[track_caller]
fn assert_has(text: &str, expected: &[&str]) {
    for part in expected {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

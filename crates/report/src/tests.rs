use keyshare_lab::record::{
    CalibrationRecord, Network, RunRecord, ScenarioRecord, Setup, TransferRecord, VariantRecord,
};
use keyshare_lab::{CellSummary, Comparison, Engine, Summary, Times};

use crate::chart::Charts;
use crate::conclusion::conclusion;
use crate::{page, spreadsheet, table};

/// Ten samples from `median - 4` to `median + 5`.
fn cell(median: f64) -> CellSummary {
    let times =
        |median: f64| Times::new((-4..=5).map(|step| median + f64::from(step)).collect()).unwrap();
    CellSummary {
        handshake: times(400.0),
        ttfb: None,
        ttlb: times(median),
        round_trips: None,
        extra_round_trip: None,
        timed_out: None,
        delayed: None,
        late_samples: 1,
        missed_packets: 0,
        lost: 7,
        queue_drops: 1,
        retransmissions: Some(9),
        timeline: None,
    }
}

/// The variants `old` and `new` on one path, at 0 and 200 KiB, with these medians.
fn summary(ttlb_ms: [f64; 4]) -> Summary {
    let network = Network {
        bandwidth_bps: 1_000_000,
        rtt_ms: 200.0,
        loss_percent: 0.5,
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
    let variant = |name: &str| VariantRecord {
        name: name.into(),
        group: "X25519".into(),
        provider: "keyshare".into(),
        algorithm: "ed25519".into(),
        padded_to_bytes: None,
        chain_bytes: 700,
        features: Default::default(),
    };
    let scenario = ScenarioRecord {
        name: "s".into(),
        samples: 10,
        extended_from: Vec::new(),
        pages: Vec::new(),
        seed: 1,
        timeout_ms: None,
        networks: vec![network],
        transfers: [0, 204_800].map(TransferRecord::download).into(),
        tls: ["old", "new"].map(variant).into(),
    };
    let measured = CalibrationRecord {
        rtt_ms: Some(200.3),
        bandwidth_bps: Some(999_000),
        ..Default::default()
    };
    let setup = Setup { calibration: vec![measured], ..Setup::default() };
    let comparisons =
        ttlb_ms.chunks(2).zip([0, 204_800]).map(|(medians, response_bytes)| Comparison {
            network: 0,
            transfer: TransferRecord::download(response_bytes),
            cells: medians.iter().copied().map(cell).collect(),
        });
    let run = RunRecord {
        format: 1,
        scenario,
        engine: Engine::Userspace,
        merged: false,
        setup,
        other_setups: Vec::new(),
    };
    Summary { run, comparisons: comparisons.collect(), samples: 40, expected_samples: 40 }
}

fn table_and_page(summary: &Summary) -> [String; 2] {
    [table(summary), page::render(summary, &Charts::of(summary).unwrap())]
}

#[test]
fn conclusion_follows_the_figures_and_their_intervals() {
    let slower = summary([400.0, 532.0, 2000.0, 2002.0]);
    let expected = [
        "new adds 33.0% to a bare handshake (+31.5% to +34.4%).",
        "new makes no clear difference to a 200 KiB download (-0.1% to +0.4%).",
    ];
    assert_eq!(conclusion(&slower).1, expected);
    assert!(table(&slower).contains("+132 ms (+33.0%)"));

    let faster = summary([400.0, 404.0, 2000.0, 1800.0]);
    assert!(conclusion(&faster).1[1].contains("saves 10.0% of a 200 KiB download"));
    assert!(table(&faster).contains("-200 ms (-10.0%)"));
}

#[test]
fn paths_are_named_by_what_sets_them_apart() {
    let names = |change: fn(&mut Network)| {
        let mut summary = summary([100.0; 4]);
        let networks = &mut summary.run.scenario.networks;
        networks[0].loss_percent = 0.0;
        networks.push(networks[0].clone());
        change(&mut networks[1]);
        crate::words::paths(&summary).join("; ").replace("1 Mbit/s, 200 ms, ", "")
    };
    assert_eq!(names(|network| network.mtu = 576), "MTU 1500; MTU 576");
    assert_eq!(names(|network| network.burst = 4), "0% loss; 0% loss in bursts of 4");
}

#[test]
fn failed_cells_are_said_to_have_failed() {
    for medians in [[400.0, 404.0, 2000.0, f64::INFINITY], [f64::INFINITY; 4]] {
        for text in table_and_page(&summary(medians)) {
            assert!(text.contains("0 of the samples failed") && text.contains("an unknown time"));
            assert!(!text.contains("NaN") && !text.contains("inf%") && !text.contains("inf ms"));
        }
    }
}

#[test]
fn csv_keeps_its_first_columns_and_has_each_interval() {
    let mut csv = Vec::new();
    spreadsheet::write(&summary([400.0, 532.0, 2000.0, f64::INFINITY]), &mut csv).unwrap();
    let lines: Vec<_> = str::from_utf8(&csv).unwrap().lines().collect();
    let header = "tls,bandwidth_bps,rtt_ms,loss_percent,initcwnd,congestion,drop,response_bytes,\
        samples,failures,late_samples,missed_packets,handshake_p50_ms,handshake_p75_ms,handshake_p90_ms,\
        ttlb_p50_ms,ttlb_p75_ms,ttlb_p90_ms,";
    let last =
        "new,1000000,200,0.5,20,cubic,packet,204800,10,10,1,0,400.0,403.0,404.0,inf,inf,inf,";
    assert!(
        lines.len() == 5 && lines[0].starts_with(header) && lines[4].starts_with(last),
        "{lines:?}"
    );

    let column = |name: &str| {
        let index = lines[0].split(',').position(|column| column == name).unwrap();
        [1, 2, 4].map(|row| lines[row].split(',').nth(index).unwrap())
    };
    assert_eq!(column("ttlb_p50_low_ms"), ["397.0", "529.0", "inf"]);
    assert_eq!(column("ttlb_p50_increase_percent"), ["", "33.0", ""]);
    assert_eq!(column("ttlb_p90_increase_high_percent"), ["", "inf", ""]);
    assert_eq!(
        ["lost", "queue_drops", "retransmissions"].map(|name| column(name)[0]),
        ["7", "1", "9"]
    );
}

#[test]
fn each_reason_for_doubt_is_a_warning() {
    let healthy = || summary([100.0; 4]);
    assert!(!table(&healthy()).contains("Warning"));
    let warns = |spoil: fn(&mut Summary), sign: &str| {
        let mut doubtful = healthy();
        spoil(&mut doubtful);
        assert!(table_and_page(&doubtful).iter().all(|text| text.contains(sign)), "{sign}");
    };
    warns(|summary| summary.run.setup.calibration[0].rtt_ms = Some(230.0), "RTT measured 230 ms");
    warns(
        |summary| summary.run.setup.calibration[0].uplink_bps = Some(800_000),
        "measured 800 kbit/s",
    );
    warns(|summary| summary.comparisons[0].cells[1].late_samples = 6, "late in 1 of its rows");
    let mut late_tail = healthy();
    late_tail.comparisons[0].cells[1].late_samples = 2;
    assert_eq!(
        table_and_page(&late_tail).map(|text| text.matches("ms *").count()),
        [0, 1],
        "only p90"
    );
    warns(|summary| summary.comparisons[0].cells[1].missed_packets = 3, "dropped 3 packets");
    warns(|summary| summary.samples = 39, "Only 39 of 40");
    warns(|summary| summary.run.engine = Engine::Vm, "slower in a guest");
    warns(
        |summary| {
            summary
                .run
                .other_setups
                .push(Setup { cpu: "other".into(), ..summary.run.setup.clone() })
        },
        "2 different set-ups",
    );
}

use keyshare_lab::record::{
    CalibrationRecord, CellRecord, Network, RunRecord, ScenarioRecord, VariantRecord,
};
use keyshare_lab::{CellSummary, Summary};

use crate::conclusion::conclusion;
use crate::{page, spreadsheet, table};

/// Two variants on one path, at 0 and 200 KiB, with these medians.
fn summary(names: [&str; 2], ttlb_ms: [f64; 4]) -> Summary {
    let network = Network {
        bandwidth_bps: 1_000_000,
        rtt_ms: 200.0,
        loss_percent: 0.5,
        initcwnd: 20,
        congestion: "cubic".into(),
        drop: "packet".into(),
    };
    let cells = ttlb_ms.iter().enumerate().map(|(i, &time)| CellSummary {
        cell: CellRecord {
            tls: names[i % 2].into(),
            network: network.clone(),
            response_bytes: [0, 204_800][i / 2],
        },
        samples: 10,
        failures: if time.is_finite() { 0 } else { 6 },
        late_samples: 5,
        missed_packets: 0,
        handshake_ms: [400.0, 401.0, 402.5],
        ttlb_ms: [time; 3],
    });
    let variant = |name: &str| VariantRecord {
        name: name.into(),
        group: "X25519".into(),
        algorithm: "ed25519".into(),
        padded_to_bytes: None,
        chain_bytes: 700,
    };
    let scenario = ScenarioRecord {
        name: names[0].into(),
        samples: 10,
        seed: 1,
        networks: vec![network.clone()],
        response_bytes: vec![0, 204_800],
        tls: names.map(variant).into(),
    };
    let [keyshare, engine, kernel, cpu, backend] = Default::default();
    let run = RunRecord {
        format: 1,
        keyshare,
        scenario,
        engine,
        kernel,
        cpu,
        backend,
        calibration: vec![CalibrationRecord {
            rtt_ms: Some(200.3),
            bandwidth_bps: Some(999_000),
            lanes: 1,
        }],
    };
    Summary { cells: cells.collect(), run }
}

#[test]
fn conclusion_follows_the_figures() {
    let slower = summary(["old", "new"], [400.0, 532.0, 2000.0, 2010.0]);
    let expected =
        "Compared with old, new adds 33.0% to a bare handshake and under 1% to a 200 KiB download.";
    assert_eq!(conclusion(&slower), expected);
    assert!(table(&slower).contains("+132 ms (+33.0%)"));

    let faster = summary(["old", "new"], [400.0, 404.0, 2000.0, 1800.0]);
    assert!(conclusion(&faster).ends_with("nothing to a 200 KiB download."));
    assert!(table(&faster).contains("-200 ms (-10.0%)"));
}

#[test]
fn failed_cell_is_said_to_have_failed() {
    let failed = summary(["old", "new"], [400.0, 404.0, 2000.0, f64::INFINITY]);
    for text in [table(&failed), page::render(&failed)] {
        assert!(text.contains("6 of the samples failed") && text.contains("an unknown time"));
        assert!(!text.contains("NaN") && !text.contains("inf%") && !text.contains("inf ms"));
    }
}

#[test]
fn csv_has_the_promised_columns() {
    let csv =
        spreadsheet::render(&summary(["old", "new"], [1.0, 2.0, 3.0, f64::INFINITY])).unwrap();
    let lines: Vec<_> = str::from_utf8(&csv).unwrap().lines().collect();
    let header = "tls,bandwidth_bps,rtt_ms,loss_percent,initcwnd,congestion,drop,response_bytes,\
        samples,failures,late_samples,missed_packets,handshake_p50_ms,handshake_p75_ms,handshake_p90_ms,\
        ttlb_p50_ms,ttlb_p75_ms,ttlb_p90_ms";
    let last = "new,1000000,200,0.5,20,cubic,packet,204800,10,6,5,0,400.0,401.0,402.5,inf,inf,inf";
    assert_eq!((lines.len(), lines[0], lines[4]), (5, header, last));
}

#[test]
fn names_stay_text() {
    let hostile = summary(["<script>", "=1+1,\"x\""], [1.0; 4]);
    assert!(!page::render(&hostile).contains("<script"));
    assert!(page::render(&hostile).contains("&lt;script&gt;"));
    let csv = String::from_utf8(spreadsheet::render(&hostile).unwrap()).unwrap();
    assert!(csv.contains("\n\"'=1+1,\"\"x\"\"\",1000000,"), "{csv}");
}

#[test]
fn each_sign_of_a_strained_host_is_a_warning() {
    let healthy = || summary(["old", "new"], [1.0; 4]);
    assert!(!table(&healthy()).contains("Warning"));
    let warns = |spoil: fn(&mut Summary), sign: &str| {
        let mut strained = healthy();
        spoil(&mut strained);
        assert!(
            table(&strained).contains(sign) && page::render(&strained).contains(sign),
            "{sign}"
        );
    };
    warns(|summary| summary.run.calibration[0].rtt_ms = Some(230.0), "RTT measured 230 ms");
    warns(
        |summary| summary.run.calibration[0].bandwidth_bps = Some(800_000),
        "measured 800 kbit/s",
    );
    warns(|summary| summary.cells[1].late_samples = 6, "ran late");
    warns(|summary| summary.cells[1].missed_packets = 3, "dropped 3 packets");
}

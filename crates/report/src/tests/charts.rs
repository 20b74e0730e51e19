use super::*;
use crate::chart::{Chart, Place};

/// Returns the contents of every `<text>` element in an SVG.
pub(super) fn texts(svg: &str) -> Vec<&str> {
    let elements = svg.split("<text").skip(1);
    elements
        .filter_map(|element| Some(element.split_once('>')?.1.split_once('<')?.0.trim()))
        .collect()
}

fn leading(summary: &Summary) -> Vec<String> {
    charts(summary).placed(Place::Lead).map(|chart| chart.name.clone()).collect()
}

#[track_caller]
fn chart(summary: &Summary, name: &str) -> Chart {
    charts(summary).all.into_iter().find(|chart| chart.name == name).expect(name)
}

#[track_caller]
fn assert_draws(svg: &str, expected: &[&str]) {
    let drawn = texts(svg);
    assert!(expected.iter().all(|text| drawn.contains(text)), "{expected:?} in {drawn:?}");
}

#[test]
fn sweep_of_chain_sizes_leads_with_the_size_at_which_each_window_is_full() {
    assert_eq!(leading(&chain_sweep()), ["along-chain-size-1-handshake-p50"]);
    assert_draws(
        &chart(&chain_sweep(), "along-chain-size-1-handshake-p50").svg,
        &["initcwnd 10", "initcwnd 20", "18 KB", "30 KB", "Round trips", "2", "3"],
    );
}

#[test]
fn each_setting_that_varies_has_a_chart_along_it_and_no_other_has() {
    type Change = fn(&mut Network, &mut TransferRecord);
    let changes: [(&str, Change); 13] = [
        ("response", |_, transfer| transfer.response_bytes = 1000),
        ("request", |_, transfer| transfer.request_bytes = 1000),
        ("requests", |_, transfer| transfer.requests = 4),
        ("rtt", |path, _| path.rtt_ms = 20.0),
        ("loss", |path, _| path.loss_percent = 1.0),
        ("bandwidth", |path, _| path.bandwidth_bps *= 2),
        ("initcwnd", |path, _| path.initcwnd = 10),
        ("client-initcwnd", |path, _| path.client_initcwnd = Some(4)),
        ("uplink", |path, _| path.uplink_bps = Some(64_000)),
        ("jitter", |path, _| path.jitter_ms = 5.0),
        ("burst", |path, _| path.burst = 4),
        ("mtu", |path, _| path.mtu = 1280),
        ("queue", |path, _| path.queue = 10),
    ];
    for (key, change) in changes {
        let (mut paths, mut transfers) = (vec![path(|_| {}); 2], downloads(&[1, 1]));
        change(&mut paths[1], &mut transfers[1]);
        paths.dedup();
        transfers.dedup();
        let all = charts(&run(paths, transfers, old_and_new(), |_, _, _| cell(90.0, 10))).all;
        let along = all
            .iter()
            .filter_map(|one| one.name.strip_prefix("along-")?.strip_suffix("-1-ttlb-p50"));
        assert_eq!(Vec::from_iter(along), [key]);
    }
}

#[test]
fn run_that_varies_only_variant_and_protocol_gets_bars_with_round_trips() {
    let summary = tcp_and_quic();
    assert_eq!(leading(&summary), ["path-1-round-trips", "path-1-last-byte"]);
    assert_draws(
        &chart(&summary, "path-1-round-trips").svg,
        &["HTTP/1.1", "HTTP/3", "200 ms, 1 round trip", "400 ms, 2 round trips"],
    );
    assert!(
        charts(&summary)
            .all
            .iter()
            .all(|one| !one.name.contains("increase") && !one.name.contains("along"))
    );
    assert_draws(&chart(&summary, "path-1-handshake-http3").svg, &["400 ms (+100.0%)"]);
}

#[test]
fn lossy_run_leads_with_its_tail() {
    let names = leading(&lossy_run());
    assert_eq!(names[..2], ["along-loss-1-increase-p95", "path-2-tail"]);
    assert!(names.contains(&"along-loss-1-extra-round-trip".into()), "{names:?}");
    assert_draws(&chart(&lossy_run(), "path-2-tail").svg, &["p50", "p75", "p90", "p95", "p99"]);
}

#[test]
fn percentile_whose_interval_lacks_an_end_is_not_drawn() {
    let lossy = path(|network| network.loss_percent = 3.0);
    let summary = run(vec![lossy], downloads(&[0, 1000]), old_and_new(), |_, _, _| cell(90.0, 15));
    let released = chart(&summary, "path-1-increase-p90");
    assert!(released.paper.is_none() && !released.svg.contains("<polyline"));
    assert_has(&texts(&released.svg).join(" "), &["p90 needs 36 samples"]);
    for name in ["path-1-tail", "path-1-handshake"] {
        let svg = chart(&summary, name).svg;
        assert!(texts(&svg).contains(&"p75") && !svg.contains("p90"), "{name}");
    }
}

#[test]
fn pooled_chart_explains_itself_and_is_not_on_the_page() {
    assert_has(
        &texts(&chart(&lossy_run(), "handshake-pooled").svg).join(" "),
        &["between two paths"],
    );
    assert!(!table_and_page(&lossy_run())[1].contains("pooled"));
}

#[test]
fn chart_for_a_paper_has_a_column_of_width_and_no_title_or_dark_mode() {
    for chart in [lossy_run(), chain_sweep(), tcp_and_quic()].iter().flat_map(|one| charts(one).all)
    {
        let (paper, title) = (chart.paper.unwrap(), texts(&chart.svg)[0]);
        assert!(
            paper.contains("width=\"240pt\"")
                && !paper.contains("<style")
                && !paper.contains("<title")
        );
        assert!(!texts(&paper).contains(&title), "{title}");
    }
}

#[test]
fn axis_has_round_ticks_and_is_logarithmic_only_if_its_values_are() {
    let drawn = |sizes_kib: &[u64]| {
        let transfers = downloads(&Vec::from_iter(sizes_kib.iter().map(|size| size * 1024)));
        let summary = run(vec![path(|_| {})], transfers, old_and_new(), |_, _, _| cell(90.0, 10));
        chart(&summary, "along-response-1-ttlb-p50").paper.unwrap()
    };
    assert_draws(&drawn(&[0, 37, 111, 190]), &["Response (KiB)", "0", "50", "100", "150", "200"]);
    assert_draws(
        &drawn(&[0, 1, 16, 1024]),
        &["Response (KiB, log scale)", "0", "1", "10", "100", "1,000"],
    );
}

#[test]
fn one_stalled_sample_does_not_flatten_a_chart() {
    let mut summary = chain_sweep();
    let stalled = [400.0, 401.0, 402.0, 403.0, 404.0, 60_000.0];
    summary.comparisons[0].cells[0].handshake = Times::new(stalled.into()).unwrap();
    assert_draws(&chart(&summary, "along-chain-size-1-handshake-p50").svg, &["200", "600"]);
}

#[test]
fn absurd_figures_from_a_damaged_folder_give_charts_of_ordinary_size() {
    let extremes = [0.0, -1.0, 1e-300, 1.0, 1e18, f64::MAX, f64::MIN, f64::INFINITY];
    for (one, other) in extremes.into_iter().flat_map(|one| extremes.map(|other| (one, other))) {
        let lossy =
            path(|network| (network.rtt_ms, network.loss_percent) = (one.min(f64::MAX), 1.0));
        let summary = run(
            vec![lossy],
            downloads(&[0, 1, u64::MAX]),
            old_and_new(),
            |_, transfer, variant| {
                let times = || {
                    Times::new([[one; 7], [[one, other][(transfer + variant) % 2]; 7]].concat())
                        .unwrap()
                };
                CellSummary { handshake: times(), ttlb: times(), ..cell(0.0, 1) }
            },
        );
        let [table, page] = table_and_page(&summary);
        assert!(!table.contains("NaN") && page.len() < 300_000, "{one} and {other}: {table}");
    }
}

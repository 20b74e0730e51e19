use super::timelines::timeline;
use super::*;

fn healthy() -> Summary {
    summary([100.0; 4])
}

#[track_caller]
fn warns(spoil: fn(&mut Summary), sign: &str) {
    let mut doubtful = healthy();
    spoil(&mut doubtful);
    table_and_page(&doubtful).iter().for_each(|text| assert_has(text, &[sign]));
}

#[test]
fn each_reason_for_doubt_is_a_warning() {
    assert!(!table(&healthy()).contains("Warning"));
    warns(|summary| summary.run.setup.calibration[0].rtt_ms = Some(230.0), "RTT measured 230 ms");
    warns(
        |summary| summary.run.setup.calibration[0].uplink_bps = Some(800_000),
        "measured 800 kbit/s",
    );
    warns(|summary| summary.comparisons[0].cells[1].late_samples = 6, "late in 1 of its rows");
    warns(|summary| summary.comparisons[0].cells[1].missed_packets = 3, "dropped 3 packets");
    warns(|summary| summary.samples = 39, "Only 39 of 40");
    warns(|summary| summary.run.engine = Engine::Vm, "slower in a guest");
    warns(
        |summary| {
            let other = Setup { cpu: "other".into(), ..summary.run.setup.clone() };
            summary.run.other_setups.push(other)
        },
        "2 different set-ups",
    );
}

#[test]
fn few_late_samples_mark_only_the_percentiles_above_which_they_could_lie() {
    let mut late_tail = lossy_run();
    late_tail.comparisons[0].cells[1].late_samples = 5;
    assert_eq!(
        table_and_page(&late_tail).map(|text| text.matches("ms *").count()),
        [1, 1],
        "only p99"
    );
}

#[test]
fn client_chain_is_warned_of_only_where_no_request_follows_the_handshake() {
    let warned = |sizes: &[u64]| {
        let mut variants = old_and_new();
        variants[1].features.client_algorithm = Some("ml-dsa-65".into());
        let summary = run(vec![path(|_| {})], downloads(sizes), variants, |_, _, _| cell(9.0, 10));
        table_and_page(&summary).map(|text| text.contains("client certificate looks free"))
    };
    assert_eq!([warned(&[0, 100]), warned(&[100])], [[true; 2], [false; 2]]);
}

#[test]
fn capture_that_is_cut_short_is_warned_of() {
    warns(
        |summary| {
            let mut cut = timeline(1);
            cut.capture_is_cut_short = true;
            summary.comparisons[0].cells[0].timeline = Some(cut);
        },
        "1 of the pcap files is cut short",
    );
}

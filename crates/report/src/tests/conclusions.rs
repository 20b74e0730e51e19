use super::*;
use crate::conclusion::conclusion;

fn findings(summary: &Summary) -> Vec<String> {
    let sections = conclusion(summary, &Names::of(summary)).sections.into_iter();
    sections.flat_map(|section| section.heading.into_iter().chain(section.findings)).collect()
}

#[test]
fn conclusion_follows_the_figures_and_their_intervals() {
    let slower = summary([400.0, 532.0, 2000.0, 2002.0]);
    let expected = [
        "new adds 33.0% to a bare handshake (+31.5% to +34.4%).",
        "new makes no clear difference to a 200 KiB download (-0.1% to +0.4%).",
    ];
    assert_eq!(findings(&slower), expected);
    assert!(table(&slower).contains("+132 ms (+33.0%)"));

    let faster = summary([400.0, 404.0, 2000.0, 1800.0]);
    assert!(findings(&faster)[1].contains("saves 10.0% of a 200 KiB download"));
    assert!(table(&faster).contains("-200 ms (-10.0%)"));
}

#[test]
fn best_and_worst_path_are_named_by_what_sets_them_apart() {
    let with = |variants, name: fn(&mut Network, usize)| {
        let paths = Vec::from_iter((0..3).map(|index| path(|network| name(network, index))));
        let times = [[1000.0, 1200.0], [500.0, 750.0], [2000.0, 2200.0]];
        findings(&run(paths, downloads(&[0]), variants, |path, _, one| cell(times[path][one], 10)))
    };
    let by_rtt: fn(&mut Network, usize) =
        |network, index| network.rtt_ms = [50.0, 20.0, 90.0][index];
    assert_has(
        &with(old_and_new(), by_rtt)[0],
        &["adds 10.0% to a bare", "the best path, 90 ms, and adds 50.0%", "the worst, 20 ms."],
    );
    assert_eq!(
        with(vec![variant("one")], by_rtt),
        [
            "one takes 500 ms for a bare handshake on the best path, 20 ms, and takes 2,000 ms on the worst, 90 ms."
        ]
    );
    let by_preset = with(old_and_new(), |network, index| {
        network.preset = Some(["lte", "cable", "3g"][index].into());
        network.rtt_ms += index as f64;
    });
    assert_has(&by_preset[0], &["best path, 3g, and", "the worst, cable."]);
}

#[test]
fn each_protocol_has_its_own_round_trips_and_costs() {
    let found = findings(&tcp_and_quic());
    assert_eq!(
        found[..2],
        ["Over HTTP/1.1", "The handshake takes 2 round trips with old and new."]
    );
    assert_has(&found[2], &["no clear difference"]);
    assert_eq!(
        found[3..5],
        ["Over HTTP/3", "The handshake takes 1 round trip with old; 2 round trips with new."]
    );
    assert_has(&found[5], &["new adds 50.0% to a 2 KiB download"]);
}

#[test]
fn path_that_costs_more_round_trips_is_named_only_if_no_other_does() {
    let with = |counts: [u32; 3]| {
        let paths = [20.0, 50.0, 90.0].map(|rtt_ms| path(|network| network.rtt_ms = rtt_ms));
        let summary = run(paths.into(), downloads(&[0]), vec![variant("one")], |path, _, _| {
            CellSummary { round_trips: Some(counts[path]), ..cell(500.0, 10) }
        });
        findings(&summary).remove(0)
    };
    assert_eq!(with([2, 3, 2]), "The handshake takes 2 round trips with one, but 3 on 50 ms.");
    assert_eq!(
        with([2, 3, 3]),
        "The handshake takes 2 to 3 round trips with one, depending on the path."
    );
}

#[test]
fn tail_is_given_where_loss_sets_it_apart_from_the_median() {
    assert_has(
        &findings(&lossy_run())[1],
        &[
            "Its p95 on 3% loss is 1,504 ms against 1,504 ms (no clear difference: ",
            "30% of connections paid an extra round trip or a timeout against 10%.",
        ],
    );
    let mut steady = lossy_run();
    steady.comparisons[1].cells = vec![lossy_cell(0), lossy_cell(0)];
    assert!(!findings(&steady).concat().contains("p95"));
}

#[test]
fn tail_without_an_interval_is_not_called_unclear() {
    // The p95 is among the slow connections, and its upper bound among those that failed.
    let ttlb = [vec![500.0; 360], vec![1500.0; 25], vec![f64::INFINITY; 15]].concat();
    let mut failing = lossy_run();
    for cell in &mut failing.comparisons[1].cells {
        cell.ttlb = Times::new(ttlb.clone()).unwrap();
    }
    assert_has(&findings(&failing)[1], &["is 1,500 ms against 1,500 ms (", "%: no interval)"]);
}

#[test]
fn sweep_of_chain_sizes_says_where_each_window_is_full() {
    let found = findings(&chain_sweep());
    let expected = [
        "The handshake with initcwnd 10 takes 2 round trips up to a chain of 12 KB and 3 from 18 KB to 30 KB.",
        "The handshake with initcwnd 20 takes 2 round trips up to a chain of 24 KB and 3 at 30 KB.",
    ];
    assert_eq!(found[..2], expected);
    assert_eq!(found.len(), 3, "only the largest size has a sentence of its own");
}

#[test]
fn conclusion_stays_short_however_many_variants_there_are() {
    let variants = Vec::from_iter((0..100).map(|number| variant(&number.to_string())));
    let found =
        findings(&run(vec![path(|_| {})], downloads(&[0, 1]), variants, |_, _, _| cell(9.0, 10)));
    assert_eq!((found.len(), &*found[12]), (13, "The table has the other variants."));
}

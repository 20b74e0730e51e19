use keyshare_lab::Estimate;
use keyshare_lab::record::{Features, PageRecord, PageRequestRecord, TraceRecord};

use super::*;
use crate::words;

#[test]
fn paths_are_named_by_what_sets_them_apart() {
    let names = |change: fn(&mut Network)| {
        let summary =
            run(vec![path(|_| {}), path(change)], vec![], old_and_new(), |_, _, _| cell(9.0, 1));
        words::paths(&summary).join("; ").replace("1 Mbit/s, 200 ms, ", "")
    };
    assert_eq!(names(|network| network.mtu = 576), "MTU 1500; MTU 576");
    assert_eq!(names(|network| network.burst = 4), "0% loss; 0% loss in bursts of 4");
    assert!(
        names(|network| network.preset = Some("lte".into())).ends_with("; lte, 1 Mbit/s, 200 ms")
    );
    let traced = names(|network| {
        network.trace = Some(TraceRecord { name: "drive".into(), sha256: String::new() })
    });
    assert!(traced.ends_with("; trace drive, 1 Mbit/s on average, 200 ms"), "{traced}");
}

#[test]
fn every_kind_of_transfer_is_named_and_its_method_is_stated() {
    let series =
        TransferRecord { requests: 4, request_bytes: 2048, ..over(Protocol::Http2, 51_200) };
    let page =
        TransferRecord { page: Some("site.har".into()), requests: 3, ..over(Protocol::Http3, 9) };
    let mut summary =
        run(vec![path(|_| {})], vec![series, page], old_and_new(), |_, _, _| cell(9.0, 10));
    let request =
        |origin| PageRequestRecord { origin, after: None, request_bytes: 0, response_bytes: 3 };
    let requests = [0, 1, 0].map(request).into();
    summary.run.scenario.pages.push(PageRecord { name: "site.har".into(), requests });
    let [table, page] = table_and_page(&summary);
    for text in [&table, &page] {
        assert_has(
            text,
            &[
                "HTTP/2, 2 KiB up, 50 KiB down, 4 requests",
                "4 uploads of 2 KiB with 50 KiB responses",
                "HTTP/3, site.har (3 requests to 2 origins)",
                "over QUIC from the first datagram",
            ],
        );
    }
    assert_has(&page, &["one connection for each origin", "initcwnd \u{d7} 1,200 bytes"]);
    for plain in table_and_page(&lossy_run()) {
        assert!(
            !plain.contains("HTTP/") && !plain.contains("datagram") && !plain.contains("origin")
        );
    }
}

#[test]
fn tails_first_bytes_and_shares_are_shown_with_their_intervals() {
    let [table, page] = table_and_page(&lossy_run());
    assert_has(
        &table,
        &["Round trips First byte", "new 400 ms 2 450 ms", "30% (26 to 35) 15% (12 to 19)"],
    );
    assert_has(&table, &["Last byte, p95 Last byte, p99", "1,504 ms (1,504 to 1,504)"]);
    assert_has(
        &page,
        &[
            ">p99</th>",
            "2 round trips",
            "an extra round trip in 30% (26 to 35)",
            "a timeout in 15%",
        ],
    );
    let widest = crate::table(&lossy_run()).lines().map(|line| line.chars().count()).max();
    assert!(widest <= Some(110), "{widest:?}");
}

#[test]
fn percentile_with_too_few_samples_is_left_out_and_says_how_many_it_needs() {
    let fifteen =
        run(vec![path(|_| {})], downloads(&[0, 1]), old_and_new(), |_, _, _| cell(90.0, 15));
    let [table, page] = table_and_page(&fifteen);
    for text in [&table, &page] {
        assert_has(
            text,
            &["36 samples per row for p90, 72 for p95 and 368 for p99", "--samples 368"],
        );
    }
    assert!(page.contains(">p75</th>") && !page.contains(">p90</th>"));
    assert!(!crate::table(&lossy_run()).contains("--samples"));
}

#[test]
fn interval_near_zero_shows_on_which_side_each_end_is() {
    let shown = |low, high| words::interval(Estimate { value: 0.3, low, high });
    assert_eq!(shown(-0.046, 0.7), "-0.05% to +0.7%");
    assert_eq!(shown(0.002, 0.7), "+0.002% to +0.7%");
    assert_eq!(shown(-1.0, 0.0004), "-1.0% to +0.0004%");
    assert_eq!(shown(-0.0, 0.0), "+0.0% to +0.0%");
}

#[test]
fn only_none_and_all_are_shares_of_0_and_100() {
    let shares =
        [0, 1, 3000, 9999, 10_000].map(|count| words::share(Proportion { count, total: 10_000 }));
    assert!(shares[3].starts_with("99.99"), "{shares:?}");
    assert_eq!([&shares[..3], &shares[4..]].concat(), ["0%", "0.01%", "30%", "100%"]);
}

#[test]
fn failed_cells_are_said_to_have_failed() {
    for medians in [[400.0, 404.0, 2000.0, f64::INFINITY], [f64::INFINITY; 4]] {
        for text in table_and_page(&summary(medians)) {
            assert_has(&text, &["0 of the samples failed", "an unknown time"]);
            assert!(!text.contains("NaN") && !text.contains("inf%") && !text.contains("inf ms"));
        }
    }
}

#[test]
fn size_only_scheme_is_said_to_be_padding_wherever_its_figures_are() {
    const NOTE: &str = "padding with no real computation";
    let changes: [fn(&mut Features); 5] = [
        |features| features.sized_scheme = true,
        |features| features.group_bytes = Some([800, 768]),
        |features| features.padding = Some("sized-scheme".into()),
        |features| features.padding = Some("mtc-landmark".into()),
        |features| features.client_padding = Some("mtc-standalone".into()),
    ];
    for change in changes {
        let mut summary = tcp_and_quic();
        change(&mut summary.run.scenario.tls[1].features);
        let files =
            charts(&summary).all.into_iter().flat_map(|chart| [chart.svg, chart.paper.unwrap()]);
        for text in
            files.map(|svg| super::charts::texts(&svg).join(" ")).chain(table_and_page(&summary))
        {
            assert_has(&text, &["new\u{2020}", NOTE]);
        }
        assert!(csv(&summary).ends_with(",true\n"));
    }
    assert!(table_and_page(&tcp_and_quic()).iter().all(|text| !text.contains(NOTE)));
}

#[test]
fn address_validation_is_described() {
    for (way, expected) in [("token", "token from an earlier visit"), ("retry", "after a Retry")] {
        let features = Features { address_validation: Some(way.into()), ..Features::default() };
        assert_has(&words::variant(&VariantRecord { features, ..variant("a") }), &[expected]);
    }
}

#[test]
fn unseen_characters_are_escaped_in_every_name_and_joiners_are_kept() {
    const UNSEEN: [char; 6] = ['\u{202e}', '\u{fffe}', '\u{ffff}', '\u{1b}', '\u{2066}', '\u{85}'];
    const WRITING: &str = "\u{645}\u{200c}\u{62e}\u{2764}\u{fe0f}\u{200d}";
    let name = format!("{WRITING}{}\n", String::from_iter(UNSEEN));
    let (text, some) = (|| name.clone(), || Some(name.clone()));
    let trace = || Some(TraceRecord { name: text(), sha256: text() });
    let network = path(|network| {
        (network.preset, network.trace, network.uplink_trace) = (some(), trace(), trace());
        (network.congestion, network.drop) = (text(), text());
    });
    let features = Features {
        padding: Some(format!("mtc-{name}")),
        client_algorithm: some(),
        compression: some(),
        ml_kem: some(),
        address_validation: some(),
        command: Some(vec![text()]),
        ..Features::default()
    };
    let named = VariantRecord {
        group: text(),
        provider: text(),
        algorithm: text(),
        features,
        ..variant(&name)
    };
    let mut variants = vec![named.clone(), named];
    variants[1].padded_to_bytes = Some(1);
    variants[1].name.push('2');
    variants[1].chain_bytes += 1;
    let page = TransferRecord { page: some(), ..TransferRecord::download(1) };
    let mut summary =
        run(vec![network, path(|_| {})], vec![page], variants, |_, _, _| lossy_cell(90));
    summary.run.scenario.name = text();
    let setup = &mut summary.run.setup;
    (setup.keyshare, setup.kernel, setup.cpu, setup.backend) = (text(), text(), text(), text());
    (setup.guest, setup.ml_kem) = (some(), some());

    let page = page::render(&summary, &Names::of(&summary), &charts(&summary));
    let texts = [table(&summary), page, csv(&summary)];
    let escaped =
        format!("{WRITING}\\u{{202e}}\\u{{fffe}}\\u{{ffff}}\\u{{1b}}\\u{{2066}}\\u{{85}}\\n");
    texts.iter().for_each(|text| assert_has(text, &[&escaped]));
    let files = charts(&summary)
        .all
        .into_iter()
        .flat_map(|chart| chart.paper.into_iter().chain([chart.svg]));
    assert!(files.chain(texts).all(|text| !text.contains(UNSEEN)));
}

/// The tables must be readable on a phone, which has room for five columns, and on which the column
/// headings soon scroll out of view.
#[test]
fn each_table_on_the_page_names_its_rows_and_has_at_most_five_columns() {
    let [_, page] = table_and_page(&lossy_run());
    let (_, tables) = page.split_once("<div class=\"percentiles\">").unwrap();
    let rows = Vec::from_iter(
        tables.split_once("</div>").unwrap().0.split("<tr>").filter(|row| row.contains("<td><b>")),
    );
    assert_eq!(rows.len(), 10);
    assert!(
        rows.iter()
            .all(|row| row.starts_with("<th scope=\"row\">p") && row.matches("<td").count() == 4)
    );
    assert_has(&page, &[".percentiles thead { position: sticky"]);
}

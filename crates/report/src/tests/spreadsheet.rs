use keyshare_lab::record::TraceRecord;

use super::*;

fn column(summary: &Summary, name: &str) -> Vec<String> {
    let text = csv(summary);
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let index = reader.headers().unwrap().iter().position(|column| column == name).expect(name);
    reader.records().map(|record| record.unwrap()[index].into()).collect()
}

#[test]
fn released_columns_keep_their_names_and_places() {
    let mut released = "tls,bandwidth_bps,rtt_ms,loss_percent,initcwnd,congestion,drop,response_bytes,\
        samples,failures,late_samples,missed_packets,handshake_p50_ms,handshake_p75_ms,handshake_p90_ms,\
        ttlb_p50_ms,ttlb_p75_ms,ttlb_p90_ms,scenario,engine,uplink_bps,jitter_ms,mtu,queue,lost,\
        queue_drops,retransmissions,"
        .to_owned();
    for time in
        ["handshake_p50", "handshake_p75", "handshake_p90", "ttlb_p50", "ttlb_p75", "ttlb_p90"]
    {
        released += &"T_low_ms,T_high_ms,T_increase_percent,T_increase_low_percent,T_increase_high_percent,"
            .replace('T', time);
    }
    let text = csv(&summary([400.0, 532.0, 2000.0, f64::INFINITY]));
    assert!(text.starts_with(&(released + "burst,ip,client_initcwnd,protocol,")), "{text}");
    let last = "\nnew,1000000,200,0,20,cubic,packet,204800,10,10,0,0,400.0,403.0,404.0,inf,inf,inf,\
        s,userspace,1000000,0,1500,1000,7,0,9,";
    assert_has(&text, &[last]);
}

#[test]
fn each_time_has_its_interval_and_its_increase() {
    let few = summary([400.0, 532.0, 2000.0, f64::INFINITY]);
    assert_eq!(column(&few, "ttlb_p50_low_ms"), ["397.0", "529.0", "1997.0", "inf"]);
    assert_eq!(column(&few, "ttlb_p50_increase_percent"), ["", "33.0", "", ""]);
    assert_eq!(column(&few, "ttlb_p99_increase_high_percent"), ["", "inf", "", ""]);
    for (name, expected) in [
        ("ttfb_p50_ms", "450.0"),
        ("ttfb_p99_ms", "646.0"),
        ("ttfb_p75_increase_percent", "0.0"),
        ("handshake_p95_ms", "580.0"),
        ("ttlb_p95_ms", "1503.79"),
        ("handshake_round_trips", "2"),
        ("extra_round_trip_percent", "30.0"),
        ("timeout_percent", "15.0"),
    ] {
        assert_eq!(column(&lossy_run(), name)[3], expected, "{name}");
    }
    let ends =
        ["delayed_low_percent", "delayed_high_percent"].map(|name| column(&lossy_run(), name));
    assert!(ends[0][3].starts_with("25.5") && ends[1][3].starts_with("34.7"), "{ends:?}");
}

#[test]
fn what_the_samples_do_not_tell_is_empty() {
    for name in
        ["ttfb_p50_ms", "ttfb_p95_low_ms", "handshake_round_trips", "timeout_high_percent", "page"]
    {
        assert_eq!(column(&summary([100.0; 4]), name), [""; 4], "{name}");
    }
}

#[test]
fn workloads_and_paths_are_named_in_text_that_no_spreadsheet_runs() {
    let trace = |name: &str| Some(TraceRecord { name: name.into(), sha256: String::new() });
    let network = path(|network| {
        (network.trace, network.uplink_trace) = (trace("=down"), trace("+up"));
        network.preset = Some("@lte".into());
    });
    let page = Some("-a,b.har".into());
    let transfer =
        TransferRecord { page, requests: 7, request_bytes: 9, ..over(Protocol::Http3, 5) };
    let summary = run(vec![network], vec![transfer], vec![variant("a")], |_, _, _| cell(9.0, 10));
    let names = [
        "protocol",
        "requests",
        "request_bytes",
        "page",
        "trace",
        "uplink_trace",
        "preset",
        "chain_bytes",
    ];
    assert_eq!(
        names.map(|name| column(&summary, name).remove(0)),
        ["http3", "7", "9", "'-a,b.har", "'=down", "'+up", "'@lte", "700"]
    );
}

use keyshare_lab::timeline::{Content, Limit, Packet, RequestSpan, Timeline, Wait};
use serde_json::json;

use super::assert_has;
use super::charts::texts;
use crate::timeline::stack;

/// Returns a made-up record of one connection's packets, on a network with a 100 ms round trip. The
/// server's eleventh packet waits for the congestion window. The response's packets leave 10 ms
/// apart.
pub(super) fn timeline(response_packets: u32) -> Timeline {
    let packet = |from_client, content, sent_ms: f64| Packet {
        from_client,
        sent_ms,
        arrived_ms: Some(sent_ms + 50.0),
        bytes: 1400,
        content,
        is_retransmission: false,
    };
    let mut packets =
        vec![packet(true, Content::ClientHello, 100.0), packet(false, Content::ServerHello, 150.0)];
    packets.extend(vec![packet(false, Content::Authentication, 150.0); 9]);
    packets.push(packet(false, Content::Authentication, 250.0));
    let response = (0..response_packets).map(|number| 350.0 + 10.0 * f64::from(number));
    packets.extend(response.map(|sent_ms| packet(false, Content::Application, sent_ms)));
    let limit = Limit::CongestionWindow;
    let wait =
        Wait { of_client: false, from_ms: 150.0, until_ms: 250.0, in_handshake: true, limit };
    let handshake = json!({
        "group": "", "post_quantum": true, "cipher_suite": "", "handshake_kind": "full", "connect_ms": 100,
        "handshake_ms": 300, "handshake_bytes_sent": 1, "handshake_bytes_received": 1, "chain_bytes": 1,
    });
    serde_json::from_value(json!({
        "cell": 0, "round": 0, "handshake": handshake, "ttlb_ms": 390 + 10 * response_packets,
        "packets": packets, "is_cut_short": false, "waits": [wait],
    }))
    .unwrap()
}

fn drawn(timeline: &Timeline) -> String {
    stack([("a".into(), timeline)].into_iter(), 100.0).into_string()
}

#[test]
fn wait_in_the_handshake_is_labelled_once_however_long_the_response() {
    for (response_packets, pictures) in [(1, 1), (60, 1), (580, 2)] {
        let page = drawn(&timeline(response_packets));
        assert_eq!(page.matches(">extra round trip<").count(), 1);
        assert_eq!(page.matches("<svg").count(), pictures, "{response_packets}");
    }
}

#[test]
fn label_counts_the_servers_flight_as_the_table_of_cost_does() {
    let timeline = timeline(1);
    let (count, _) = timeline.flight(false, &[Content::ServerHello, Content::Authentication]);
    assert_has(
        &drawn(&timeline),
        &[&format!("certificate, signature, Finished ({count} packets)")],
    );
}

#[test]
fn no_packet_runs_off_the_axis() {
    let mut cut = timeline(580);
    (cut.is_cut_short, cut.ttlb_ms) = (true, 60_000.0);
    let mut overdue = timeline(5);
    overdue.packets[3].arrived_ms = Some(9000.0);
    for page in [drawn(&cut), drawn(&overdue)] {
        let end = |line: &str| line.split("x2=\"").nth(1)?.split('"').next()?.parse::<f64>().ok();
        let axis = end(page.split_once("<line class=\"end\"").unwrap().1).unwrap();
        assert_eq!(page.split("<line").filter_map(end).fold(0.0, f64::max), axis);
    }
    assert_has(&drawn(&cut), &["Response (580 packets so far)"]);
}

#[test]
fn amplification_limit_is_drawn_and_named_apart_from_the_congestion_window() {
    let mut quic = timeline(1);
    assert_has(&drawn(&quic), &["<rect class=\"wait\"", ">congestion window<"]);
    (quic.is_quic, quic.waits[0].limit) = (true, Limit::Amplification);
    let page = drawn(&quic);
    assert_has(
        &page,
        &["<rect class=\"amplification\"", ">amplification limit<", "first datagram"],
    );
    assert!(!page.contains("congestion window"));
}

#[test]
fn each_client_hello_around_a_retry_has_a_label() {
    let mut quic = timeline(1);
    let hello = Packet { sent_ms: 0.0, ..quic.packets[0].clone() };
    let retry =
        Packet { from_client: false, content: Content::Retry, sent_ms: 50.0, ..hello.clone() };
    quic.packets.splice(..0, [hello, retry]);
    let page = drawn(&quic);
    let count = |label| texts(&page).into_iter().filter(|text| *text == label).count();
    assert_eq!([count("ClientHello"), count("Retry")], [2, 1]);
}

#[test]
fn requests_of_a_page_are_a_waterfall_of_bounded_length() {
    let request = |origin| RequestSpan {
        origin,
        wanted_ms: 0.0,
        connected_ms: 300.0,
        first_byte_ms: 380.0,
        last_byte_ms: 400.0,
        response_bytes: 2048,
    };
    let mut page = timeline(1);
    page.requests = [0, 1].map(request).into();
    assert_has(
        &drawn(&page),
        &["Request 2 to origin 2: 2 KiB, from 0.0 ms to 400 ms", "first origin's packets"],
    );
    page.requests = vec![request(0); 2000];
    assert_eq!(drawn(&page).matches("<g>").count(), 150);
    assert_has(&drawn(&page), &["The first 150 of its 2,000 requests"]);
}

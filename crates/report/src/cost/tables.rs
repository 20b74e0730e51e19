//! The figures, as rows of text with a heading row first.

use keyshare_cost::{Answer, Cost};
use keyshare_endpoint::thousands;

use super::advice;
use crate::words;

pub(super) struct Table {
    pub(super) title: String,
    pub(super) rows: Vec<Vec<String>>,
}

pub(super) fn all(answer: &Answer) -> Vec<Table> {
    let table = |title: String, headings: &[&str], rows: Vec<Vec<String>>| {
        let mut rows = Vec::from_iter(
            [headings.iter().map(|&text| text.into()).collect()].into_iter().chain(rows),
        );
        // The two times come last, and a prediction has none.
        let times = if answer.predicted && headings.contains(&"Handshake") { 2 } else { 0 };
        rows.iter_mut().for_each(|row| row.truncate(headings.len() - times));
        Table { title, rows }
    };
    let sizes = answer.options.iter().map(|step| {
        let client = flight(step.client_flight_bytes, step.client_segments);
        vec![
            step.name.clone(),
            thousands(step.chain_bytes),
            client,
            server_flight(step),
            room(step),
        ]
    });
    let times = answer.options.iter().map(|step| [vec![step.name.clone()], outcome(step)].concat());
    let mut tables = vec![
        table(
            "Bytes of the handshake (and packets)".into(),
            &["Step", "Certificates", "Client sends", "Server sends", "Room under initcwnd"],
            sizes.collect(),
        ),
        table(
            "Cost, against today".into(),
            &["Step", "Extra round trips", "Handshake", "Last byte"],
            times.collect(),
        ),
    ];
    for step in answer.options.iter().filter(|step| !step.remedies.is_empty()) {
        let rows = step.remedies.iter().map(|tried| {
            let verdict = if tried.worked { "yes" } else { "no" };
            [
                vec![advice::name(tried), verdict.into(), server_flight(&tried.cost)],
                outcome(&tried.cost),
            ]
            .concat()
        });
        let headings =
            ["Remedy", "Works", "Server sends", "Extra round trips", "Handshake", "Last byte"];
        tables.push(table(format!("Remedies for {}", step.name), &headings, rows.collect()));
    }
    tables
}

fn flight(bytes: u64, segments: u64) -> String {
    format!("{} ({segments})", thousands(bytes))
}

fn server_flight(cost: &Cost) -> String {
    flight(cost.server_flight_bytes, cost.server_segments)
}

fn room(cost: &Cost) -> String {
    let side = if cost.room_bytes < 0 { "over" } else { "left" };
    format!("{} {side}", thousands(cost.room_bytes.unsigned_abs()))
}

fn outcome(cost: &Cost) -> Vec<String> {
    let mark = if cost.round_trips_predicted { " (predicted)" } else { "" };
    let time = |time: Option<f64>, increase: Option<f64>| match (time, increase) {
        (None, _) => "failed".into(),
        (Some(time), Some(increase)) if increase != 0.0 => {
            let percent = words::percent(100.0 * increase / (time - increase));
            format!("{} ({}, {percent})", words::time(time), words::signed_time(increase))
        }
        (Some(time), _) => words::time(time),
    };
    vec![
        format!("{}{mark}", cost.extra_round_trips),
        time(cost.handshake_p50_ms, cost.handshake_increase_ms),
        time(cost.ttlb_p50_ms, cost.ttlb_increase_ms),
    ]
}

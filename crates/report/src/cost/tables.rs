//! The figures, as rows of text.

use keyshare_basics::thousands;
use keyshare_cost::{Answer, Change, Cost, Fit, RemedyCost, Step};

use super::{audience, load, phrases};
use crate::words;

pub(super) struct Table {
    pub(super) title: String,
    /// Says how to read it, if the headings do not.
    pub(super) guide: Option<String>,
    /// The first row has the headings, which may have two lines.
    pub(super) rows: Vec<Vec<String>>,
}

/// A heading, and how to fill in the column under it.
pub(super) type Column<'a, Row> = (String, Box<dyn Fn(&Row) -> String + 'a>);

pub(super) fn column<'a, Row>(
    heading: &str,
    cell: impl Fn(&Row) -> String + 'a,
) -> Column<'a, Row> {
    (heading.into(), Box::new(cell))
}

pub(super) fn table<Row>(title: &str, columns: &[Column<'_, Row>], rows: &[Row]) -> Table {
    let headings = columns.iter().map(|(heading, _)| heading.clone()).collect();
    let cells = rows.iter().map(|row| columns.iter().map(|(_, cell)| cell(row)).collect());
    Table { title: title.into(), guide: None, rows: [headings].into_iter().chain(cells).collect() }
}

pub(super) fn all(answer: &Answer) -> Vec<Table> {
    let mut tables = Vec::from_iter(audience::networks(answer));
    match (answer.predicted, answer.is_mixed()) {
        (true, _) => tables.push(handshakes(answer)),
        (false, false) => tables.extend([handshakes(answer), last_bytes(answer)]),
        (false, true) => {
            tables.extend(audience::percentiles(answer));
            tables.push(handshakes(answer));
        }
    }
    tables.push(load::server(answer));
    let overflowing = answer.options.iter().filter(|step| !step.remedies.is_empty());
    for (number, step) in overflowing.enumerate() {
        let guide = (number == 0 && !answer.predicted).then(|| {
            let mix = if answer.is_mixed() { ", and times are medians over the whole mix" } else { "" };
            format!(
                "The response has {}{mix}. \"Like for like\" gives today's service the same remedy, so that \
                 the remedy's own gain does not hide the cost of the step.",
                words::response(answer.response_bytes)
            )
        });
        tables.push(Table { guide, ..remedies(answer, step) });
    }
    tables
}

fn handshakes(answer: &Answer) -> Table {
    let mut columns = vec![
        column("Step", |step: &Cost| step.name.clone()),
        column("Certificates", |step: &Cost| thousands(step.chain_bytes)),
        column("ClientHello", |step: &Cost| flight(step.client_flight_bytes, step.client_segments)),
        column("Server sends", server_flight),
    ];
    if answer.client_chain_bytes.is_some() {
        columns.push(column("Client replies", client_reply));
    }
    columns.push(column("Extra\nround trips", round_trips));
    if !answer.predicted && !answer.is_mixed() {
        let time = |step: &Cost| against_today(step, step.handshake_p50_ms, step.handshake_change);
        columns.push(column("Time today, and\nwhat a step adds", time));
    }
    table("The handshake, in bytes (and packets)", &columns, &answer.options)
}

fn last_bytes(answer: &Answer) -> Table {
    let mut columns = vec![column("Step", |step: &Cost| step.name.clone())];
    for (index, size) in answer.of(Step::Today).responses.iter().enumerate() {
        columns.push(column(&words::response(size.response_bytes), move |step: &Cost| {
            let own = step.responses.get(index);
            against_today(
                step,
                own.and_then(|own| own.ttlb_p50_ms),
                own.and_then(|own| own.ttlb_change),
            )
        }));
    }
    table(
        "The last byte today, and what a step adds, across response sizes",
        &columns,
        &answer.options,
    )
}

fn remedies(answer: &Answer, step: &Cost) -> Table {
    type Tried = RemedyCost;
    let mut columns = vec![
        column("Remedy", |tried: &Tried| phrases::remedy_name(step, tried)),
        column("Works", |tried: &Tried| works(tried).into()),
        column("Server sends", |tried: &Tried| server_flight(&tried.cost)),
    ];
    if answer.client_chain_bytes.is_some() {
        columns.push(column("Client replies", |tried: &Tried| client_reply(&tried.cost)));
    }
    if !answer.predicted {
        columns.extend([
            column("Last byte\nagainst today", |tried: &Tried| {
                timed(&tried.cost, tried.cost.ttlb_change)
            }),
            column("Last byte\nlike for like", |tried: &Tried| {
                timed(&tried.cost, tried.like_for_like.ttlb_change)
            }),
            column("Handshake\nlike for like", |tried: &Tried| {
                timed(&tried.cost, tried.like_for_like.handshake_change)
            }),
        ]);
    }
    let title = format!("Remedies for {}", step.name);
    let mut table = table(&title, &columns, &step.remedies);
    // Today's service with a remedy has nothing but itself to be compared with like for like.
    if !answer.predicted && phrases::is_today(step) {
        table.rows.iter_mut().for_each(|row| row.truncate(columns.len() - 2));
    }
    table
}

fn works(tried: &RemedyCost) -> &'static str {
    match (tried.worked, tried.cost.fit) {
        (false, _) => "no",
        (true, Fit::Close) => "close",
        (true, _) => "yes",
    }
}

fn flight(bytes: u64, segments: u64) -> String {
    format!("{} ({segments})", thousands(bytes))
}

fn server_flight(cost: &Cost) -> String {
    flight(cost.server_flight_bytes, cost.server_segments)
}

fn client_reply(cost: &Cost) -> String {
    flight(cost.client_last_flight_bytes, cost.client_last_segments)
}

fn round_trips(cost: &Cost) -> String {
    let mark = if cost.round_trips_predicted { " (predicted)" } else { "" };
    let shared = i64::from(cost.window_round_trips) - cost.extra_round_trips;
    let total =
        if shared > 0 { format!(", of {} in all", cost.window_round_trips) } else { String::new() };
    format!("{}{total}{mark}", cost.extra_round_trips)
}

/// Today's row has the time itself, and the others have the change from that.
fn against_today(step: &Cost, time: Option<f64>, change: Option<Change>) -> String {
    match time {
        Some(time) if phrases::is_today(step) => words::time(time),
        _ => timed(step, change),
    }
}

fn timed(cost: &Cost, change: Option<Change>) -> String {
    let missing = if cost.is_timed { "failed" } else { "not timed" };
    change.map_or(missing.into(), phrases::change)
}

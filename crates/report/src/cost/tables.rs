//! Builds the tables of the cost report as rows of text, which both the terminal and the page
//! render.

use keyshare_basics::thousands;
use keyshare_cost::{Answer, Change, Cost, Fit, RemedyCost, Step};

use super::{audience, load, phrases};
use crate::words;

/// The character that separates a value from its confidence interval in a table cell. Names cannot
/// contain it, because they are escaped.
pub(super) const BEFORE_INTERVAL: char = '\t';

pub(super) struct Table {
    pub(super) title: String,
    /// An explanation of how to read the table, if its headings are not enough.
    pub(super) guide: Option<String>,
    /// The table's rows of cells. The first row holds the headings, which may have two lines.
    pub(super) rows: Vec<Vec<String>>,
}

/// A column's heading, and the function that computes its cell in each row.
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
            format!(
                "The response has {}. \"Like for like\" gives today's service the same remedy, so that \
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
        columns.extend(changes_by_remedy(answer, step).into_iter().map(|(heading, change)| {
            column(heading, move |tried: &Tried| timed(&tried.cost, change(tried)))
        }));
    }
    table(&format!("Remedies for {}", step.name), &columns, &step.remedies)
}

/// A column of the table of ways to make a handshake fit the initial window, such as a larger
/// initcwnd. It holds the heading, and a function that returns the time difference to show in a
/// row.
type RemedyChange = (&'static str, fn(&RemedyCost) -> Option<Change>);

/// Returns the columns of time differences for the table of ways to make the handshake of `step`
/// fit the initial window. Each compares with today's service, either as it is or with the same fix
/// applied. If times are weighted over several networks or over resumed sessions, there are p95
/// columns too. The median client often resumes a session, and so is unaffected by any fix.
fn changes_by_remedy(answer: &Answer, step: &Cost) -> Vec<RemedyChange> {
    let (against_today, like_for_like): (&[RemedyChange], &[RemedyChange]) = match answer.is_mixed()
    {
        true => (
            &[
                ("Last byte, p50\nagainst today", |of| of.cost.ttlb_change),
                ("Last byte, p95\nagainst today", |of| of.cost.ttlb_p95_change),
            ],
            &[("Handshake, p95\nlike for like", |of| of.like_for_like.handshake_p95_change)],
        ),
        false => (
            &[("Last byte\nagainst today", |of| of.cost.ttlb_change)],
            &[
                ("Last byte\nlike for like", |of| of.like_for_like.ttlb_change),
                ("Handshake\nlike for like", |of| of.like_for_like.handshake_change),
            ],
        ),
    };
    // Today's service gets no like-for-like columns, because they would compare it with itself.
    [against_today, if phrases::is_today(step) { &[] } else { like_for_like }].concat()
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

/// Formats the time in the table row of one configuration. The row of the current configuration
/// ("today") shows the time itself. The row of a post-quantum option, such as ML-DSA-44
/// certificates, shows the difference from today's time.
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

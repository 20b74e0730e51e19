//! Builds the tables for a service whose clients are on several networks or sometimes resume a
//! session. The tables show those networks, and the percentiles of the times over all clients.

use keyshare_cost::{Answer, Change, Cost, NetworkShare};
use keyshare_lab::Estimate;

use super::phrases::is_today;
use super::tables::{BEFORE_INTERVAL, Table, column, table};
use crate::words;

/// The most characters of a network's name that are shown. A longer name would push the figures off
/// a terminal's line.
const MAX_NAME_CHARS: usize = 32;

/// A function that reads one percentile of a measured time from the results for one post-quantum
/// option, such as ML-DSA-44 certificates. It returns the value, its confidence interval, and the
/// change from the current configuration.
type Figure = fn(&Cost) -> (Option<f64>, Option<[f64; 2]>, Option<Change>);

/// Returns a note on which clients the report's figures cover. Times are taken over all clients,
/// across their networks and including those that resume a session. Counts of round trips are for a
/// client that does not resume. Returns `None` if all clients are on one network and none resumes.
pub(super) fn scope(answer: &Answer) -> Option<String> {
    let count = answer.audience.as_ref().map_or(1, Vec::len);
    let (networks, place) = match count {
        1 => (String::new(), ""),
        _ => (format!(" of your {count} networks"), ", on the network where it fares worst"),
    };
    let resumed = answer
        .resumed_percent
        .map(|percent| format!(", in which {} of clients resume", share(percent)));
    let times = match answer.predicted {
        true => String::new(),
        false => format!(
            "Times are over the whole mix{networks}{}. ",
            resumed.as_deref().unwrap_or_default()
        ),
    };
    (count > 1 || resumed.is_some()).then(|| {
        format!("{times}Round trips, and whether a step fits, are for a new client{place}.")
    })
}

pub(super) fn name(network: &NetworkShare) -> String {
    words::escaped(&words::truncated(&network.name, MAX_NAME_CHARS, "..."))
}

pub(super) fn share(percent: f64) -> String {
    if percent > 0.0 && percent < 0.01 {
        return "under 0.01%".into();
    }
    format!("{}%", words::round((percent * 100.0).round() / 100.0))
}

pub(super) fn networks(answer: &Answer) -> Option<Table> {
    type Row = NetworkShare;
    let mut columns = vec![
        column("Network", name),
        column("Share", |row: &Row| share(row.share_percent)),
        column("RTT", |row: &Row| format!("{} ms", words::round(row.network.rtt_ms))),
        column("Down", |row: &Row| words::rate(row.network.bandwidth_bps)),
        column("Up", |row: &Row| words::rate(row.network.uplink_rate_bps())),
        column("Loss", |row: &Row| share(row.network.loss_percent)),
    ];
    if !answer.predicted {
        columns.push(column("Samples", |row: &Row| row.samples.to_string()));
    }
    Some(table("Your audience", &columns, answer.audience.as_ref()?))
}

pub(super) fn percentiles(answer: &Answer) -> [Table; 2] {
    let handshake: [Figure; 2] = [
        |of| (of.handshake_p50_ms, of.handshake_p50_interval_ms, of.handshake_change),
        |of| (of.handshake_p95_ms, of.handshake_p95_interval_ms, of.handshake_p95_change),
    ];
    let last_byte: [Figure; 2] = [
        |of| (of.ttlb_p50_ms, of.ttlb_p50_interval_ms, of.ttlb_change),
        |of| (of.ttlb_p95_ms, of.ttlb_p95_interval_ms, of.ttlb_p95_change),
    ];
    let guide = "Half of all connections finish within p50, and all but one in twenty within p95. The \
        95% interval is in brackets. What a step adds to today's time is \"unclear\" if its own \
        interval includes zero or lacks an end.";
    let response = words::response(answer.response_bytes);
    [
        Table { guide: Some(guide.into()), ..times(answer, "The handshake", handshake) },
        times(answer, &format!("The last byte of {response}"), last_byte),
    ]
}

fn times(answer: &Answer, subject: &str, figures: [Figure; 2]) -> Table {
    let mut columns = vec![column("Step", |step: &Cost| step.name.clone())];
    for (heading, figure) in ["p50", "p95"].into_iter().zip(figures) {
        columns.push(column(heading, move |step: &Cost| match figure(step) {
            (Some(value), Some([low, high]), _) => {
                let interval = words::time_interval(Estimate { value, low, high });
                format!("{}{BEFORE_INTERVAL}({interval})", without_unit(words::time(value)))
            }
            _ if step.is_timed => "failed".into(),
            _ => "not timed".into(),
        }));
        columns.push(column("Adds", move |step: &Cost| match figure(step).2 {
            Some(change) if change.is_clear => without_unit(words::signed_time(change.ms)),
            Some(_) if !is_today(step) => "unclear".into(),
            _ => String::new(),
        }));
    }
    table(&format!("{subject} over the whole mix, in ms"), &columns, &answer.options)
}

fn without_unit(time: String) -> String {
    time.replace(" ms", "")
}

//! Formats the results for a list of probed endpoints for a terminal. Each endpoint gets a line,
//! and the counts come last so that they stay on the screen.

use keyshare_basics::thousands;

use super::{Endpoint, by_fix, chains, counts, phrases};

/// The widest that the column of endpoint names grows, so that one long name does not push the text
/// of every probe result off the screen.
const MAX_NAME_COLUMN: usize = 48;

/// Formats the results for all probed endpoints as text for a terminal.
pub fn text(endpoints: &[&Endpoint]) -> String {
    let width = endpoints
        .iter()
        .map(|endpoint| endpoint.name.len())
        .fold(8, usize::max)
        .min(MAX_NAME_COLUMN);
    let mut lines = vec![format!(" {:width$}  {:12} Finding", "Endpoint", "Status")];
    for endpoint in endpoints {
        let mut line = format!(
            " {:width$}  {:12} {}",
            endpoint.name,
            phrases::status(endpoint.status),
            endpoint.finding
        );
        line.extend(endpoint.remarks().iter().map(|remark| format!("; {remark}")));
        lines.push(line);
    }
    let others = counts(endpoints).into_iter().skip(1).filter(|&(_, count)| count > 0);
    let others = Vec::from_iter(others.map(|(status, count)| {
        format!("{}: {}", phrases::status(status), thousands(count as u64))
    }));
    let others =
        if others.is_empty() { String::new() } else { format!(" ({})", others.join(", ")) };
    lines.push(format!("\n{}{others}.", phrases::headline(endpoints)));
    let counted = |count: usize, what: &str| format!("{:>8}  {what}", thousands(count as u64));
    lines.extend(
        by_fix(endpoints).iter().map(|(&fix, group)| counted(group.len(), phrases::fix(fix).0)),
    );

    let overflowing = Vec::from_iter(
        chains::overflowing_endpoints(endpoints).into_iter().filter(|&(_, count)| count > 0),
    );
    if !overflowing.is_empty() {
        lines.push("\nEndpoints at which a step overflows the first window, and so costs a round trip or more:".into());
        lines.extend(overflowing.into_iter().map(|(step, count)| counted(count, step)));
    }
    lines.join("\n")
}

//! Formats the result of `keyshare cost` for a terminal: the recommendations, the chart of flight
//! sizes, the tables, and the change to make first.

use keyshare_cost::{Answer, Measured};

use super::{first_change, flight_chart, method, phrases, tables, verdict};
use crate::layout::{align_figures, plain_table, wrapped};

const WIDTH: usize = 96;

/// Formats the result of `keyshare cost` as text for a terminal.
pub fn text(answer: &Answer, measured: &Measured) -> String {
    let fill = |text: &str| wrapped(text, "", WIDTH);
    let item = |text: &String| wrapped(text, "* ", WIDTH);
    let items = |texts: Vec<String>| Vec::from_iter(texts.iter().map(item)).join("\n");

    let mut paragraphs = vec![
        items(verdict::recommendation(answer)),
        flight_chart::text(answer),
        items(verdict::details(answer)),
    ];
    let warnings = method::warnings(answer, measured);
    paragraphs.extend(warnings.iter().map(|warning| fill(&format!("Warning: {warning}"))));
    paragraphs.push(fill(&method::setting(answer)));
    for tables::Table { title, guide, rows } in tables::all(answer) {
        let mut table = plain_table();
        let in_one_line = |cell: &String| cell.replace(tables::BEFORE_INTERVAL, " ");
        table.add_rows(rows.iter().map(|row| row.iter().map(in_one_line)));
        align_figures(&mut table);
        let guide = guide.map(|guide| fill(&guide) + "\n").unwrap_or_default();
        paragraphs.push(format!("{title}\n{guide}{}", table.trim_fmt()));
    }
    paragraphs.push(fill(&method::method(answer).join(" ")));
    let command = phrases::window_command(answer);
    paragraphs
        .extend(command.map(|line| format!("To raise initcwnd on Linux, as root:\n  {line}")));
    let first = first_change(answer);
    let change = fill(&format!("{} {}", first.action, first.reason));
    paragraphs.push(format!("The one change to make first\n{change}"));
    paragraphs.join("\n\n")
}

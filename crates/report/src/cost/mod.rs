//! The answer of `keyshare cost`, for a terminal and as a page.

mod advice;
mod page;
mod tables;

use comfy_table::CellAlignment;
use keyshare_cost::Answer;
use keyshare_lab::Summary;

pub use advice::verdict;
pub use page::page;

use crate::terminal::plain_table;
use crate::warnings::warnings;

/// The tables, then the verdict. `summary` is the lab's, if it ran.
pub fn text(answer: &Answer, summary: Option<&Summary>) -> String {
    let mut paragraphs = vec![advice::setting(answer)];
    for tables::Table { title, rows } in tables::all(answer) {
        let mut table = plain_table();
        table.add_rows(rows);
        table
            .column_iter_mut()
            .skip(1)
            .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        paragraphs.push(format!("{title}\n{}", table.trim_fmt()));
    }
    paragraphs.push(advice::method(answer));
    paragraphs.extend(
        summary
            .into_iter()
            .flat_map(|summary| warnings(summary, 50))
            .map(|warning| format!("Warning: {warning}")),
    );
    let mut closing = verdict(answer);
    closing.extend(
        advice::window_command(answer)
            .map(|command| format!("To raise initcwnd on a Linux server, as root:\n  {command}")),
    );
    paragraphs.push(closing.join("\n"));
    paragraphs.join("\n\n")
}

//! Lays out paragraphs and tables for a terminal.

use comfy_table::{CellAlignment, Table, presets};

/// Wraps `text` into lines of at most `width` columns. The first line starts with `bullet`, which
/// may be empty, and the others are indented to match.
pub(crate) fn wrapped(text: &str, bullet: &str, width: usize) -> String {
    let indent = " ".repeat(bullet.len());
    let options = textwrap::Options::new(width)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(bullet)
        .subsequent_indent(&indent);
    textwrap::fill(text, options)
}

pub(crate) fn plain_table() -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table
}

/// Aligns every column but the first to the right. A table has no columns until it has a row, so
/// call this after adding the rows.
pub(crate) fn align_figures(table: &mut Table) {
    for column in table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }
}

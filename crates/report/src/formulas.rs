//! Keeps a spreadsheet from running the text of a CSV file as a formula.

/// Prevents CSV injection by putting an apostrophe before text that a spreadsheet would run as a
/// formula. Text after each semicolon gets the same treatment, because in many locales a
/// spreadsheet starts a new cell there even inside quotes.
pub(crate) fn without_formulas(text: &str) -> String {
    let guarded = text.split(';').map(|cell| {
        let is_formula = cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{cell}", if is_formula { "'" } else { "" })
    });
    Vec::from_iter(guarded).join(";")
}

//! Cuts the text of a spreadsheet into rows of cells.

/// What spreadsheets and people put between cells.
pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// A row that has something in it.
pub(super) struct Row {
    /// The line on which it begins, counted from 1.
    pub(super) line: usize,
    /// Its cells, with no space around them and no empty ones at the end.
    pub(super) cells: Vec<String>,
}

/// The rows that are not blank. Lines may end as they do on any system.
pub(super) fn rows(text: &str, delimiter: u8) -> Vec<Row> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let mut rows = Vec::new();
    // Text in memory, with rows of any length, gives the reader nothing to fail on.
    for record in builder.from_reader(text.as_bytes()).into_records().flatten() {
        let Some(start) = record.position() else { continue };
        // The reader's position is before any empty lines that it went on to skip.
        let rest = &text.as_bytes()[start.byte() as usize..];
        let line = start.line() as usize + rest.iter().take_while(|&&byte| byte == b'\n').count();
        let mut cells = Vec::from_iter(record.iter().map(|cell| cell.trim().to_owned()));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if !cells.is_empty() {
            rows.push(Row { line, cells });
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_past_blank_rows_and_cells_of_two_lines() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = "\na; b ;;\n\n;;\n\"c\nd\";e\n\n\nf".replace('\n', ending);
            let found = rows(&text, b';').into_iter().map(|row| (row.line, row.cells.join("+")));
            assert_eq!(
                Vec::from_iter(found),
                [(2, "a+b".into()), (5, "c\nd+e".into()), (9, "f".into())]
            );
        }
    }
}

//! Parses CSV text into rows of cells.

/// The characters that may separate the cells of a CSV file: comma, semicolon, tab and bar.
pub const DELIMITERS: [u8; 4] = *b",;\t|";

/// A row of a CSV file that has at least one non-empty cell.
pub struct Row {
    /// The line of the file on which the row begins, counted from 1.
    pub line: usize,
    /// The row's cells, trimmed of whitespace. Empty cells at the end of the row are dropped.
    pub cells: Vec<String>,
}

/// Parses CSV text and returns the rows that are not blank. Lines may end in LF, CRLF or CR.
pub fn rows(text: &str, delimiter: u8) -> Vec<Row> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let mut rows = Vec::new();
    // The reader cannot fail, because the text is in memory and rows may have any length.
    for record in builder.from_reader(text.as_bytes()).into_records().flatten() {
        let Some(start) = record.position() else { continue };
        // A record's position is before any empty lines that the reader skipped to reach it.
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

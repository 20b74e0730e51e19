//! Removes `#` comments from a list of endpoints. This comes before the list is parsed as CSV,
//! because a comment may contain delimiters and quotes.

use miette::{Result, bail};

/// The rule for where a `#` starts a comment in an endpoint list.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comments {
    /// A comment begins at any `#` that starts a line or follows a space, outside quotes.
    Anywhere,
    /// The endpoint list is a CSV table, so a `#` is normally left for the CSV parser to read as
    /// data. But if a line has an odd number of quotes, its `#` is taken to start a comment.
    /// Otherwise the stray quote would make the parser read the following rows as one field.
    InTable,
}

/// Returns `text` without its comments and without Excel's `sep=` line. Removed lines are left
/// empty, so line numbers do not change. Fails if a quote is never closed.
pub(super) fn without_comments(text: &str, comments: Comments) -> Result<String> {
    let (mut kept, mut open_quote) = (String::new(), None);
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let has_paired_quotes = line.matches('"').count().is_multiple_of(2);
        // A spreadsheet puts quotes around a comment that has a delimiter in it.
        let is_quoted_comment =
            comments == Comments::Anywhere && line.starts_with("\"#") && has_paired_quotes;
        let is_hint_for_excel = number == 1 && line.trim_matches('"').starts_with("sep=");
        let is_left_out = open_quote.is_none() && (is_quoted_comment || is_hint_for_excel);
        let (may_have_comment, mut is_after_space) =
            (comments == Comments::Anywhere || !has_paired_quotes, true);
        for character in line.chars().filter(|_| !is_left_out) {
            match character {
                '#' if may_have_comment && is_after_space && open_quote.is_none() => break,
                '"' => open_quote = open_quote.xor(Some(number)),
                _ => {}
            }
            is_after_space = character.is_whitespace();
            kept.push(character);
        }
        kept.push('\n');
    }
    match open_quote {
        Some(number) => bail!(
            help = "close it or remove it",
            "the quote on line {number} is never closed, and would hide the lines after it"
        ),
        None => Ok(kept),
    }
}

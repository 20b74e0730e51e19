//! Parses numbers as spreadsheets in different countries write them, such as `1,500.5` and
//! `1.500,5`.

use miette::{Result, bail};

const MARKS: [char; 2] = ['.', ','];
/// Spaces and apostrophes, which can separate thousands but are never a decimal mark.
const THOUSANDS_SEPARATORS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// How one CSV file writes decimals and thousands.
#[derive(Clone, Copy)]
pub(super) struct NumberFormat {
    /// The file's decimal mark (a point or a comma), or `None` if its numbers do not show which.
    decimal_mark: Option<char>,
    /// Whether the CSV file's delimiter is a semicolon, as is usual in countries where a point
    /// separates thousands.
    has_semicolons: bool,
}

impl NumberFormat {
    /// Infers whether a CSV file's decimal mark is a point or a comma, from the numbers in `cells`
    /// that are unambiguous, such as `1,5`.
    pub(super) fn of<'a>(cells: impl Iterator<Item = &'a str>, delimiter: u8) -> Self {
        let shown = Vec::from_iter(cells.filter_map(|cell| implied_decimal_mark(&split(cell).0)));
        let agreed = shown.first().filter(|first| shown.iter().all(|mark| mark == *first));
        Self { decimal_mark: agreed.copied(), has_semicolons: delimiter == b';' }
    }

    /// Rewrites a CSV value as it would be typed on the command line, such as `1500.5ms`. `unit` is
    /// appended if the value has none. A number that could be read in two ways is an error.
    pub(super) fn normalize(self, cell: &str, unit: &str) -> Result<String> {
        let (digits, rest) = split(cell);
        if digits.is_empty() {
            return Ok(cell.into());
        }
        let mark = match implied_decimal_mark(&digits).or(self.decimal_mark) {
            Some(mark) => mark,
            None if digits.contains(',') || (digits.contains('.') && self.has_semicolons) => bail!(
                help = format!(
                    "write {} if it marks thousands, or {digits}0 if it marks decimals",
                    digits.replace(MARKS, "")
                ),
                "{cell:?} has a mark that could stand before decimals or between thousands"
            ),
            None => '.',
        };
        let (whole, decimals) = digits.split_once(mark).unwrap_or((&digits, ""));
        let mut groups = whole.split(MARKS).skip(1);
        let point = if decimals.is_empty() { "" } else { "." };
        let (exponent, own_unit) = split_exponent(rest);
        let number = format!("{}{point}{decimals}{exponent}", whole.replace(MARKS, ""));
        let unit = if own_unit.is_empty() { unit } else { own_unit };
        match number.parse::<f64>() {
            Ok(value) if groups.all(|group| group.len() == 3) => Ok(format!("{value}{unit}")),
            _ => bail!(help = "write it like 1500 or 1.5", "{cell:?} is not a number"),
        }
    }
}

/// Splits a CSV value such as `1,500.5 ms` into its leading number, with points and commas kept,
/// and the text after it.
fn split(cell: &str) -> (String, &str) {
    let is_of_number =
        |c: char| c.is_ascii_digit() || MARKS.contains(&c) || THOUSANDS_SEPARATORS.contains(&c);
    let (number, rest) = cell.split_at(cell.find(|c| !is_of_number(c)).unwrap_or(cell.len()));
    (number.replace(THOUSANDS_SEPARATORS, ""), rest)
}

/// Splits the text after a number into an exponent such as `E+06`, which may be empty, and a unit.
fn split_exponent(rest: &str) -> (&str, &str) {
    let Some(power) = rest.strip_prefix(['e', 'E']) else { return ("", rest) };
    let unit = power.trim_start_matches(|c: char| c.is_ascii_digit() || "+-".contains(c));
    (&rest[..rest.len() - unit.len()], unit.trim())
}

/// Returns the decimal mark that a number implies, or `None` if it has no mark or is ambiguous, as
/// `1,500` is.
fn implied_decimal_mark(digits: &str) -> Option<char> {
    let last = digits.chars().rfind(|c| MARKS.contains(c))?;
    let other = if last == '.' { ',' } else { '.' };
    let (before, after) = digits.rsplit_once(last)?;
    if before.contains(last) {
        return Some(other);
    }
    let may_group = (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3;
    (!may_group).then_some(last)
}

//! Parses an audience file: a CSV file with a row for each network that clients are on.

use std::path::Path;

use keyshare_lab::{Preset, values};
use keyshare_netsim::Conditions;
use miette::{Context, Report, Result, bail, ensure, miette};

use super::columns::{Column, Field};
use super::numbers::NumberFormat;
use super::{MAX_NETWORKS, Member, Weight, normalize_shares};
use keyshare_basics::{DELIMITERS, Row, help_of, read_text, rows};

const EXAMPLE: &str = "name,rtt_ms,bandwidth_mbit,loss_percent,weight";

/// The parsed contents of the CSV file that `--audience` names.
pub struct AudienceFile {
    /// The networks that the file lists, in the order of its rows.
    pub members: Vec<Member>,
    /// Whether the file has a column for packet loss.
    pub states_loss: bool,
    /// Warnings about the file, such as columns that were ignored.
    pub warnings: Vec<Report>,
}

impl AudienceFile {
    /// Reads and parses a CSV file that lists the clients' networks. An error names the line, the
    /// wrong value and how to fix it.
    pub fn read(path: &Path) -> Result<Self> {
        let (text, origin) = (read_text(path)?, path.display().to_string());
        let sheet = Sheet::new(&text, &origin)?;
        let (mut members, mut weights) = (Vec::new(), Vec::new());
        for row in &sheet.rows {
            let (member, weight) =
                sheet.member(row, &weights).wrap_err_with(|| format!("{origin}:{}", row.line))?;
            members.push(member);
            weights.push(weight);
        }
        let mut warnings = Vec::from_iter(sheet.unused_columns(&origin));
        warnings.extend(sheet.possible_comments(&origin));
        warnings.extend(missing_percent(&weights, &origin));
        Ok(Self {
            members: normalize_shares(members).wrap_err(origin)?,
            states_loss: sheet.column(Field::Loss).is_some(),
            warnings,
        })
    }
}

/// The column headings and data rows of the CSV file of client networks. Any rows above the
/// headings, such as a caption, are dropped.
struct Sheet {
    headings: Row,
    columns: Vec<Column>,
    rows: Vec<Row>,
    number_format: NumberFormat,
}

impl Sheet {
    fn new(text: &str, origin: &str) -> Result<Self> {
        // The heading row and the delimiter are guessed together: they are the pair that ranks
        // highest. Of equally good rows, the first is taken.
        let candidates = DELIMITERS.into_iter().filter_map(|delimiter| {
            let rows = rows(text, delimiter);
            let ranked = |(index, row): (usize, &Row)| Some((index, rank_as_headings(row)?));
            let ranks = rows.iter().enumerate().filter_map(ranked);
            let (index, rank) = ranks.rev().max_by_key(|&(_, rank)| rank)?;
            Some((rank, index, delimiter, rows))
        });
        let Some((_, index, delimiter, mut rows)) = candidates.max_by_key(|found| found.0) else {
            bail!(
                help = format!("save it as CSV, with headings such as {EXAMPLE}"),
                "{origin} has no row of headings"
            );
        };
        let headings = rows.drain(..=index).next_back().expect("the row was found there");
        let mut columns = columns(&headings);
        check_columns(&columns, &headings)
            .wrap_err_with(|| format!("{origin}:{}", headings.line))?;
        rows.retain(|row| row.cells != headings.cells && !is_comment_or_total(row));
        if let Some(with_units) = rows.first().and_then(|row| with_units(&columns, row)) {
            columns = with_units;
            rows.remove(0);
        }
        ensure!(
            !rows.is_empty(),
            help = "add a row for each network",
            "{origin} has no rows below its headings"
        );
        let numeric = columns.iter().filter(|column| column.field != Field::Name);
        let cells = numeric.flat_map(|column| rows.iter().map(|row| cell(row, column)));
        Ok(Self { number_format: NumberFormat::of(cells, delimiter), headings, columns, rows })
    }

    fn column(&self, field: Field) -> Option<&Column> {
        self.columns.iter().find(|column| column.field == field)
    }

    /// Parses a row into a network and its weight. The network's `share` is still the raw weight,
    /// not yet normalized. `earlier` has the weights of the rows above.
    fn member(&self, row: &Row, earlier: &[Weight]) -> Result<(Member, Weight)> {
        ensure!(
            row.cells.len() <= self.headings.cells.len(),
            help = "write decimals with a point, and put quotes around a name that has a comma",
            "the row has {} cells, and there are only {} headings",
            row.cells.len(),
            self.headings.cells.len()
        );
        let name = self.column(Field::Name).map_or("", |column| cell(row, column));
        let preset = name.parse().ok().map(Preset::conditions);
        let missing = |field: Field, example: &str| {
            miette!(
                help = format!("give it one, such as {example}, or remove the row"),
                "the row that begins with {:?} has no {}",
                row.cells.iter().find(|cell| !cell.is_empty()).map_or("", String::as_str),
                field.name()
            )
        };
        let rtt = self.value(row, Field::Rtt, values::round_trip)?;
        let rate = self.value(row, Field::Bandwidth, values::bit_rate)?;
        let mut path = match (rtt, rate, preset) {
            (Some(rtt), Some(rate), _) => Conditions::new(rate, rtt),
            (_, _, Some(mut path)) => {
                (path.rtt, path.bandwidth) =
                    (rtt.unwrap_or(path.rtt), rate.unwrap_or(path.bandwidth));
                path
            }
            (None, ..) => return Err(missing(Field::Rtt, "70ms")),
            _ => return Err(missing(Field::Bandwidth, "12mbit")),
        };
        let uplink = self.value(row, Field::Uplink, values::bit_rate)?;
        path.uplink = uplink.or(path.uplink).filter(|&rate| rate != path.bandwidth);
        path.loss = self.value(row, Field::Loss, values::loss_rate)?.unwrap_or(path.loss);
        let weight = self.value(row, Field::Weight, |text| {
            Weight::parse(text)
                .and_then(|weight| weight.check_scale(earlier, text).map(|()| weight))
        })?;
        let weight = weight.ok_or_else(|| missing(Field::Weight, "60"))?;
        let name = if name.is_empty() { format!("row {}", earlier.len() + 1) } else { name.into() };
        Ok((Member { name, share: weight.amount, path }, weight))
    }

    /// Parses the value in one column, such as the RTT, of a CSV row. Returns `None` if the file
    /// has no such column, or the value is empty.
    fn value<T>(
        &self,
        row: &Row,
        field: Field,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(column) = self.column(field).filter(|column| !cell(row, column).is_empty()) else {
            return Ok(None);
        };
        let text = self.number_format.normalize(cell(row, column), &column.unit);
        let is_bare = text.as_ref().is_ok_and(|text| text.parse().is_ok_and(f64::is_finite));
        text.and_then(|text| parse(&text)).map(Some).map_err(|error| {
            let help = match field {
                Field::Rtt if is_bare => "name the unit in the heading, like rtt_ms".into(),
                Field::Bandwidth | Field::Uplink if is_bare => {
                    format!("name the unit in the heading, like {}_mbit", field.name())
                }
                Field::Loss if is_bare => {
                    "write a percentage, like 1%, or call the column loss_percent".into()
                }
                _ => help_of(&error),
            };
            miette!(help = help, "{} {error}", field.name())
        })
    }

    /// Returns a warning that lists the columns whose headings were not recognised. Without it, a
    /// misspelt loss column would silently give networks with no loss.
    fn unused_columns(&self, origin: &str) -> Option<Report> {
        let is_used = |index| self.columns.iter().any(|column| column.index == index);
        let headings = self.headings.cells.iter().enumerate();
        let unused = headings.filter(|(index, heading)| !is_used(*index) && !heading.is_empty());
        let unused = Vec::from_iter(unused.map(|(_, heading)| format!("{heading:?}")));
        (!unused.is_empty()).then(|| {
            miette!(
                help = "the columns that count are name, rtt, bandwidth, uplink, loss and weight",
                "{origin}: these columns are not used: {}",
                unused.join(", ")
            )
        })
    }

    /// Returns a warning for each of the first few rows that begin like `#3g`. Such a row may have
    /// been commented out, but it is read as a network because a name such as `#1 region` looks the
    /// same.
    fn possible_comments(&self, origin: &str) -> Vec<Report> {
        let warning = |row: &Row| {
            miette!(
                help = "put a space after the # to leave the row out, or remove the # to keep it",
                "{origin}:{}: the row that begins with {:?} is read as a network, not a comment",
                row.line,
                row.cells[0]
            )
        };
        let doubtful = self.rows.iter().filter(|row| may_be_comment(row));
        doubtful.take(MAX_NETWORKS).map(warning).collect()
    }
}

/// Ranks a row as the possible row of headings, or returns `None` if it has fewer than two
/// recognised columns. Any other row outranks a comment, since a comment may describe the headings
/// in words of its own. After that, the row with more recognised columns ranks higher.
fn rank_as_headings(row: &Row) -> Option<(bool, usize)> {
    let count = columns(row).len();
    (count >= 2).then_some((!may_be_comment(row), count))
}

/// Returns whether a row's first cell is a `#` with text after it. A `#` alone may be the heading
/// of a column of row numbers.
fn may_be_comment(row: &Row) -> bool {
    row.cells[0].starts_with('#') && row.cells[0] != "#"
}

fn columns(headings: &Row) -> Vec<Column> {
    let all = headings.cells.iter().enumerate();
    all.filter_map(|(index, heading)| Column::new(index, heading)).collect()
}

/// Reads `row` as a second row of CSV headings that gives units, such as `ms` under `RTT`. Returns
/// `columns` with those units, or `None` if `row` has something other than a unit or a blank in one
/// of them.
fn with_units(columns: &[Column], row: &Row) -> Option<Vec<Column>> {
    let with_unit = |column: &Column| match cell(row, column) {
        "" | "-" => Some(column.clone()),
        unit => Column::new(column.index, &format!("{} {unit}", column.field.name())),
    };
    columns.iter().map(with_unit).collect()
}

fn check_columns(columns: &[Column], headings: &Row) -> Result<()> {
    let of = |field| columns.iter().filter(move |column| column.field == field);
    for field in [Field::Rtt, Field::Bandwidth, Field::Uplink, Field::Loss, Field::Weight] {
        if let [one, other, ..] = Vec::from_iter(of(field))[..] {
            bail!(
                help = "remove or rename one of the two",
                "both {:?} and {:?} could be the {}",
                headings.cells[one.index],
                headings.cells[other.index],
                field.name()
            );
        }
    }
    // A file of names and weights alone takes its paths from the named networks.
    let has = |field| of(field).next().is_some();
    let is_of_names = headings.cells.len() == 2 && has(Field::Name);
    let needed = [Field::Weight, Field::Rtt, Field::Bandwidth];
    match needed[..if is_of_names { 1 } else { 3 }].iter().find(|&&field| !has(field)) {
        Some(field) => bail!(
            help = format!("use headings such as {EXAMPLE}"),
            "none of the headings names the {}",
            field.name()
        ),
        None => Ok(()),
    }
}

fn cell<'a>(row: &'a Row, column: &Column) -> &'a str {
    row.cells.get(column.index).map_or("", String::as_str)
}

/// Returns whether a row is a comment or a spreadsheet's total, and so must be skipped. A total
/// that was read as a network would take half of the weight.
fn is_comment_or_total(row: &Row) -> bool {
    let is_total = |cell: &String| {
        ["total", "totals", "grand total", "sum"]
            .contains(&cell.to_lowercase().trim_end_matches(':'))
    };
    row.cells[0].starts_with("# ") || row.cells[0] == "#" || row.cells.iter().any(is_total)
}

/// Returns a warning if the weights are percentages whose sum is far from 100, which suggests that
/// a row is missing.
fn missing_percent(weights: &[Weight], origin: &str) -> Option<Report> {
    let total: f64 = weights.iter().map(|weight| weight.amount).sum();
    (weights.iter().any(|weight| weight.is_percent) && (total - 100.0).abs() > 1.5).then(|| {
        miette!(
            help = "check that no row is missing",
            "{origin}: the weights add up to {total:.0}%, and are scaled to 100%"
        )
    })
}

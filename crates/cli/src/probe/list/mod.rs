//! Parses the endpoint list of `probe --targets`, which is a text file or a spreadsheet's CSV.
//!
//! An ambiguous line stays in the list as an error, because a wrong guess would leave an endpoint
//! out or probe a host that is not the user's.

mod cells;
mod comments;
#[cfg(test)]
mod tests;
mod titles;

use std::path::Path;

use keyshare_basics::{DELIMITERS, Row, printable, read_long_text, rows};
use keyshare_endpoint::{Service, Transport};
use miette::{Context, Report, Result, bail, ensure, miette};

use cells::{is_sentence, is_surely_endpoint, is_whole_number};
use comments::{Comments, without_comments};
use titles::{Columns, Titles};

const MAX_MIB: u64 = 16;
const MAX_ENDPOINTS: usize = 100_000;
const ADD_TITLES: &str =
    "put one endpoint on each line, or add a row of titles with the columns host and port";

pub(super) struct List {
    pub(super) lines: Vec<Line>,
    /// A message that tells the user which line of the endpoint list was taken as its header, and
    /// from which column the hosts were read. It is `None` if the list has no header.
    pub(super) title_note: Option<String>,
}

/// A line of the list, with the endpoint that it names or the reason why it is invalid. The line's
/// text is not kept, because it may contain a password.
pub(super) struct Line {
    pub(super) number: usize,
    pub(super) service: Result<Service>,
}

impl List {
    /// Reads the list in the file at `path`. Endpoints with no URL scheme get `default_transport`.
    pub(super) fn read(path: &Path, default_transport: Transport) -> Result<Self> {
        Self::parse(&read_long_text(path, MAX_MIB)?, default_transport)
            .wrap_err_with(|| format!("cannot use {}", path.display()))
    }

    fn parse(text: &str, default_transport: Transport) -> Result<Self> {
        ensure!(
            !text.contains('\0'),
            help = "save it as CSV or as plain text, in UTF-8",
            "it is not a text file"
        );
        if text.lines().count() > 10 * MAX_ENDPOINTS {
            return Err(too_long());
        }
        let plain = without_comments(text, Comments::Anywhere)?;
        let delimiter = delimiter(&plain);
        let mut body = rows(&plain, delimiter);
        let Titles { last_line, columns } = Titles::of(&body)?;
        if let Some(columns) = &columns {
            // A spreadsheet does not quote a cell such as `Team #2`, so a table is split again with
            // such cells kept whole.
            body = rows(&without_comments(text, Comments::InTable)?, delimiter);
            body.retain(|row| !row.cells[0].starts_with('#') || columns.may_be_data(row));
        }
        body.retain(|row| row.line > last_line);
        ensure!(
            !body.is_empty(),
            help = "write a host, HOST:PORT or a URL on each line",
            "it lists no endpoint"
        );
        if body.len() > MAX_ENDPOINTS {
            return Err(too_long());
        }

        let service = |row: &Row| {
            ensure!(
                !hides_a_row(row, delimiter),
                help = "remove the stray quotes",
                "a quote on this line runs on over a later line that names an endpoint"
            );
            match &columns {
                Some(columns) => titled_service(row, columns, default_transport),
                None => untitled_service(row, default_transport),
            }
        };
        let column = columns.as_ref().map(|columns| {
            format!(
                " The endpoints are read from the column \"{}\".",
                printable(&columns.host_title)
            )
        });
        Ok(Self {
            lines: body
                .iter()
                .map(|row| Line { number: row.line, service: service(row) })
                .collect(),
            title_note: (last_line > 0).then(|| {
                format!(
                    "The list is read from below its title on line {last_line}.{}",
                    column.unwrap_or_default()
                )
            }),
        })
    }
}

fn too_long() -> Report {
    miette!(help = "split it into several lists", "it is over the limit of 100,000 endpoints")
}

/// Guesses the CSV delimiter: whichever of `DELIMITERS` occurs on the most lines. A tie goes to the
/// character that is rarest in prose.
fn delimiter(text: &str) -> u8 {
    let lines_with =
        |&delimiter: &u8| text.lines().filter(|line| line.contains(char::from(delimiter))).count();
    DELIMITERS.into_iter().max_by_key(lines_with).expect("there are some")
}

/// Returns whether a quoted CSV field in `row` spans a later line that names an endpoint. That
/// happens when two rows use `"` as a ditto mark, and the parser takes the two marks for a pair of
/// quotes.
fn hides_a_row(row: &Row, delimiter: u8) -> bool {
    let later_lines = row.cells.iter().flat_map(|cell| cell.lines().skip(1));
    let mut hidden = later_lines.filter(|line| line.contains(char::from(delimiter)));
    hidden.any(|line| line.split(char::from(delimiter)).any(|cell| is_surely_endpoint(cell.trim())))
}

/// Parses the endpoint in a CSV row, using the host, port and scheme columns that were found in the
/// file's header.
fn titled_service(row: &Row, columns: &Columns, default_transport: Transport) -> Result<Service> {
    ensure!(
        !row.cells[0].starts_with('#'),
        help = "remove the # or the row",
        "the row names an endpoint, but starts like a comment"
    );
    let cell = |index: Option<usize>| {
        let text = row.cells.get(index?)?.split(" #").next()?.trim_end();
        Some(text).filter(|text| !text.is_empty() && !text.starts_with('#'))
    };
    let Some(host) = cell(Some(columns.host)) else {
        bail!(
            help = "fill it in, or remove the row",
            "column {}, which should hold the host, is empty",
            columns.host + 1
        );
    };
    if row.cells.len() > columns.count {
        check_end_of_url(host, &row.cells[columns.host + 1..])?;
    }
    // Inventories often give the protocol as "tcp", which is not a URL scheme and is ignored.
    let scheme = cell(columns.scheme)
        .filter(|name| !name.eq_ignore_ascii_case("tcp") && !host.contains("://"));
    let text = scheme.map_or_else(|| host.into(), |scheme| format!("{scheme}://{host}"));
    with_port(Service::parse(&text, default_transport)?, cell(columns.port))
}

/// Parses the endpoint in a row of a CSV file that has no header. The row must have exactly one
/// endpoint. The next field may be its port, and any other fields are taken as remarks.
fn untitled_service(row: &Row, default_transport: Transport) -> Result<Service> {
    let mut sure = (0..row.cells.len()).filter(|&index| is_surely_endpoint(&row.cells[index]));
    let first_filled = || row.cells.iter().position(|cell| !cell.is_empty());
    let index = sure.next().or_else(first_filled).unwrap_or_default();
    let (before, text, rest) = (&row.cells[..index], &row.cells[index], &row.cells[index + 1..]);
    check_end_of_url(text, rest)?;
    let could_be_host =
        |cell: &String| !(cell.is_empty() || is_sentence(cell) || is_whole_number(cell));
    let has_rival =
        sure.next().is_some() || (!text.contains("://") && before.iter().any(could_be_host));
    ensure!(!has_rival, help = ADD_TITLES, "more than one cell of the line could be its endpoint");
    ensure!(
        !is_whole_number(text),
        help = ADD_TITLES,
        "the line has a number where a host should be"
    );
    let has_stray_number = rest.iter().skip(1).any(|cell| cell.parse::<u16>().is_ok());
    ensure!(
        !has_stray_number,
        help = ADD_TITLES,
        "the line has a number that could be a port, but not next to its host"
    );
    with_port(
        Service::parse(text, default_transport)?,
        rest.first().map(String::as_str).filter(|cell| is_whole_number(cell)),
    )
}

/// Fails if the CSV parser may have split the URL `text` at a delimiter, such as a comma, inside
/// its password. The first part of the password would then be taken for a port, and the user name
/// for a host.
fn check_end_of_url(text: &str, later_cells: &[String]) -> Result<()> {
    let after_scheme = text.split_once("://").map_or("", |(_, rest)| rest);
    let may_go_on = after_scheme.contains(':') && !after_scheme.contains('@');
    ensure!(
        !(may_go_on && later_cells.iter().any(|cell| cell.contains('@'))),
        help = "leave any password out of the URL, or give each column a title, and this one the title url",
        "the line has an @ after a delimiter, so it is unclear where its URL ends"
    );
    Ok(())
}

fn with_port(service: Service, port: Option<&str>) -> Result<Service> {
    let Some(port) = port else { return Ok(service) };
    // A program that keeps numbers as floating point saves 443 as 443.0.
    let whole = port
        .split_once(['.', ','])
        .filter(|(_, zeros)| ["0", "00"].contains(zeros))
        .map_or(port, |(whole, _)| whole);
    match whole.parse() {
        Ok(port @ 1..) => service.with_port(port),
        _ => bail!(
            help = "give one port from 1 to 65535 in each row",
            "the port's cell holds no port"
        ),
    }
}

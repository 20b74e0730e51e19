//! Finds the header lines (titles) at the top of an endpoint list, and works out which columns hold
//! the host, the port and the scheme.

use keyshare_basics::Row;
use miette::{Result, ensure};

use super::cells::{is_sentence, is_surely_endpoint, is_whole_number};

/// Words in a CSV column's heading that show that the column holds the hosts to probe, in order of
/// preference.
const HOST_WORDS: [&str; 12] = [
    "endpoint", "target", "fqdn", "hostname", "host", "url", "uri", "domain", "dns", "server",
    "address", "ip",
];
/// Words in a CSV column's heading that suggest that the column holds the hosts to probe. Such
/// columns often hold mere labels, so one is chosen only if no heading has any of the `HOST_WORDS`.
const VAGUE_WORDS: [&str; 3] = ["site", "service", "name"];
const SCHEME_WORDS: [&str; 3] = ["scheme", "starttls", "protocol"];

pub(super) struct Titles {
    /// The line number of the list's last header line, or 0 if the list has no header.
    pub(super) last_line: usize,
    /// The layout of the table, or `None` unless the list has a header row with several columns.
    pub(super) columns: Option<Columns>,
}

/// The layout that a header row gives a table: the number of columns, and the zero-based indexes of
/// the host, port and scheme columns.
pub(super) struct Columns {
    pub(super) count: usize,
    pub(super) host: usize,
    pub(super) host_title: String,
    pub(super) port: Option<usize>,
    pub(super) scheme: Option<usize>,
}

/// How clearly a CSV column's heading shows that the column holds the hosts to probe. Clearer
/// matches sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TitleMatch {
    /// The column's heading, such as `Host name`, clearly announces hosts. It has one of the
    /// `HOST_WORDS`, and each other word is `port` or is in `HOST_WORDS` or `VAGUE_WORDS`.
    Whole,
    /// The column may hold the hosts to probe, but its heading has an unrelated word as well as one
    /// of the `HOST_WORDS`, as in `Runbook URL`.
    Partial,
    /// There is only a weak hint that the column holds the hosts to probe: its heading is a generic
    /// word such as `Service`, or it comes just before the column of ports.
    Vague,
}

impl Titles {
    /// Finds the header lines of an endpoint list, searching only above the first row that clearly
    /// names an endpoint. A line with a single word, such as `db1`, is normally taken as a host. It
    /// counts as a header if it is a word like `Hostname`, or if a row of column headings follows.
    pub(super) fn of(rows: &[Row]) -> Result<Self> {
        let top =
            rows.iter().take_while(|row| !row.cells.iter().any(|cell| is_surely_endpoint(cell)));
        let is_prose = |row: &Row| is_sentence(&row.cells[0]);
        let captions = top.clone().take_while(|row| is_prose(row) || row.cells.len() == 1).count();
        for (index, row) in
            top.clone().enumerate().take(captions + 1).filter(|(_, row)| row.cells.len() > 1)
        {
            if let Some(columns) = Columns::titled(row, &rows[index + 1..])? {
                return Ok(Self { last_line: row.line, columns: Some(columns) });
            }
        }
        let prose = top.clone().take_while(|row| is_prose(row)).count();
        let is_title = |row: &&Row| {
            row.cells.len() == 1
                && title_match(&row.cells[0])
                    .is_some_and(|(quality, _)| quality != TitleMatch::Partial)
        };
        let last = top.clone().nth(prose).filter(is_title).or(rows[..prose].last());
        Ok(Self { last_line: last.map_or(0, |row| row.line), columns: None })
    }
}

impl Columns {
    /// Reads `row` as a CSV header for the rows `below`, and finds the host, port and scheme
    /// columns. Returns `None` if `row` looks like data instead, and fails if the host column or
    /// the port column is ambiguous.
    fn titled(row: &Row, below: &[Row]) -> Result<Option<Self>> {
        let with_word = |wanted: &[&str]| {
            let columns = (0..row.cells.len()).filter(|&column| {
                words(&row.cells[column]).iter().any(|word| wanted.contains(&&word[..]))
            });
            Vec::from_iter(columns)
        };
        let mut candidates = Vec::from_iter(
            row.cells
                .iter()
                .enumerate()
                .filter_map(|(column, cell)| Some((title_match(cell)?, column))),
        );
        // Titles in other languages are not recognized, but the host column usually comes just
        // before the port column.
        let before_port = with_word(&["port"]).first().and_then(|port| port.checked_sub(1));
        candidates
            .extend(before_port.map(|column| ((TitleMatch::Vague, VAGUE_WORDS.len()), column)));
        candidates.sort();
        let Some(&((best, _), host)) = candidates.first() else { return Ok(None) };

        let has_endpoints = |column: usize| {
            below
                .iter()
                .any(|row| row.cells.get(column).is_some_and(|cell| is_surely_endpoint(cell)))
        };
        let is_plain =
            best != TitleMatch::Partial && (host == 0 || !(0..row.cells.len()).any(has_endpoints));
        if row.cells.iter().any(|cell| is_whole_number(cell)) || !(is_plain || has_endpoints(host))
        {
            return Ok(None);
        }
        let has_rival = |&((quality, _), column): &((TitleMatch, usize), usize)| {
            quality != TitleMatch::Whole && column != host && has_endpoints(column)
        };
        ensure!(
            best == TitleMatch::Whole || !candidates.iter().any(has_rival),
            help = "give the column of the endpoints the title host",
            "more than one title on line {} could be that of the endpoints",
            row.line
        );
        let [ports, schemes] = [&["port"][..], &SCHEME_WORDS].map(|wanted| {
            Vec::from_iter(with_word(wanted).into_iter().filter(|&column| column != host))
        });
        let plain_port = ports.iter().find(|&&column| words(&row.cells[column]).len() == 1);
        ensure!(
            plain_port.is_some() || ports.len() < 2,
            help = "give the column to probe the title port",
            "more than one title on line {} names a port",
            row.line
        );
        Ok(Some(Self {
            count: row.cells.len(),
            host,
            host_title: row.cells[host].clone(),
            port: plain_port.or(ports.first()).copied(),
            scheme: schemes.into_iter().find(|&column| words(&row.cells[column]).len() == 1),
        }))
    }

    /// Returns whether a row that starts with `#` has an endpoint in its host column, and so may be
    /// data rather than a comment, as in `#12,a.test`.
    pub(super) fn may_be_data(&self, row: &Row) -> bool {
        self.host > 0 && row.cells.get(self.host).is_some_and(|cell| is_surely_endpoint(cell))
    }
}

/// Returns how clearly the CSV heading `title` shows that its column holds the hosts to probe, and
/// the lowest index of any of its words in `HOST_WORDS` or else `VAGUE_WORDS`. Returns `None` if
/// the heading does not suggest hosts.
fn title_match(title: &str) -> Option<(TitleMatch, usize)> {
    let words = words(title);
    let rank_in =
        |known: &[&str]| known.iter().position(|known| words.iter().any(|word| word == known));
    let is_known = |word: &String| {
        word == "port" || HOST_WORDS.iter().chain(&VAGUE_WORDS).any(|known| known == word)
    };
    match (rank_in(&HOST_WORDS), words.iter().all(is_known)) {
        (Some(rank), is_whole) => {
            Some((if is_whole { TitleMatch::Whole } else { TitleMatch::Partial }, rank))
        }
        (None, is_whole) => {
            rank_in(&VAGUE_WORDS).filter(|_| is_whole).map(|rank| (TitleMatch::Vague, rank))
        }
    }
}

/// Splits a column title, such as `TCP-Ports` or `PortNumber`, into lower-case singular words.
fn words(title: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in title.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
    }
    let singular = |word: &str| match word {
        "address" | "addresses" => "address".into(),
        "dns" | "starttls" => word.into(),
        _ => word.strip_suffix('s').unwrap_or(word).into(),
    };
    spaced.to_lowercase().split_whitespace().map(singular).collect()
}

//! Finds the titles above a list, and the columns that they name.

use keyshare_basics::Row;
use miette::{Result, ensure};

use super::cells::{is_sentence, is_surely_endpoint, is_whole_number};

/// A column with one of these words in its title holds the endpoints. The earlier word wins.
const HOST_WORDS: [&str; 12] = [
    "endpoint", "target", "fqdn", "hostname", "host", "url", "uri", "domain", "dns", "server",
    "address", "ip",
];
/// These often stand above labels, so they count only if no title has one of the words above.
const VAGUE_WORDS: [&str; 3] = ["site", "service", "name"];
const SCHEME_WORDS: [&str; 3] = ["scheme", "starttls", "protocol"];

pub(super) struct Titles {
    /// This is 0 if the list has no title.
    pub(super) last_line: usize,
    /// A list has these only if its titles name several.
    pub(super) columns: Option<Columns>,
}

/// Where a row of titles says that each part stands.
pub(super) struct Columns {
    pub(super) count: usize,
    pub(super) host: usize,
    pub(super) host_title: String,
    pub(super) port: Option<usize>,
    pub(super) scheme: Option<usize>,
}

/// How plainly a title names the column of the endpoints, from the most plainly down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It has only such words, as `Host name` does.
    Whole,
    /// It has others too, as `Runbook URL` does.
    Partial,
    Vague,
}

impl Titles {
    /// Titles stand above the first row that surely names an endpoint. A lone word there, such as
    /// `db1`, is a host, unless it is a usual title or stands above the titles of several columns.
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
            row.cells.len() == 1 && fit(&row.cells[0]).is_some_and(|(fit, _)| fit != Fit::Partial)
        };
        let last = top.clone().nth(prose).filter(is_title).or(rows[..prose].last());
        Ok(Self { last_line: last.map_or(0, |row| row.line), columns: None })
    }
}

impl Columns {
    /// The result is `None` if the row holds data, and not the titles of the rows `below`.
    fn titled(row: &Row, below: &[Row]) -> Result<Option<Self>> {
        let with_word = |wanted: &[&str]| {
            let columns = (0..row.cells.len()).filter(|&column| {
                words(&row.cells[column]).iter().any(|word| wanted.contains(&&word[..]))
            });
            Vec::from_iter(columns)
        };
        let mut candidates = Vec::from_iter(
            row.cells.iter().enumerate().filter_map(|(column, cell)| Some((fit(cell)?, column))),
        );
        // In any language, the host stands before its port.
        let before_port = with_word(&["port"]).first().and_then(|port| port.checked_sub(1));
        candidates.extend(before_port.map(|column| ((Fit::Vague, VAGUE_WORDS.len()), column)));
        candidates.sort();
        let Some(&((best, _), host)) = candidates.first() else { return Ok(None) };

        let has_endpoints = |column: usize| {
            below
                .iter()
                .any(|row| row.cells.get(column).is_some_and(|cell| is_surely_endpoint(cell)))
        };
        let is_plain =
            best != Fit::Partial && (host == 0 || !(0..row.cells.len()).any(has_endpoints));
        if row.cells.iter().any(|cell| is_whole_number(cell)) || !(is_plain || has_endpoints(host))
        {
            return Ok(None);
        }
        let has_rival = |&((fit, _), column): &((Fit, usize), usize)| {
            fit != Fit::Whole && column != host && has_endpoints(column)
        };
        ensure!(
            best == Fit::Whole || !candidates.iter().any(has_rival),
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

    /// Whether a row that starts with a `#` has an endpoint in a later column, as after `#12`.
    pub(super) fn may_be_data(&self, row: &Row) -> bool {
        self.host > 0 && row.cells.get(self.host).is_some_and(|cell| is_surely_endpoint(cell))
    }
}

/// Gives how plainly a title names the endpoints, and the rank of its best word.
fn fit(title: &str) -> Option<(Fit, usize)> {
    let words = words(title);
    let rank_in =
        |known: &[&str]| known.iter().position(|known| words.iter().any(|word| word == known));
    let is_known = |word: &String| {
        word == "port" || HOST_WORDS.iter().chain(&VAGUE_WORDS).any(|known| known == word)
    };
    match (rank_in(&HOST_WORDS), words.iter().all(is_known)) {
        (Some(rank), is_whole) => Some((if is_whole { Fit::Whole } else { Fit::Partial }, rank)),
        (None, is_whole) => {
            rank_in(&VAGUE_WORDS).filter(|_| is_whole).map(|rank| (Fit::Vague, rank))
        }
    }
}

/// Splits `TCP-Ports` and `PortNumber` alike, into words in lower case and in the singular.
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

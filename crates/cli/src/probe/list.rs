//! Reads a list of endpoints, be it a text file or a spreadsheet's CSV.

use std::path::Path;

use keyshare_basics::{DELIMITERS, Row, read_long_text, rows};
use keyshare_endpoint::{Service, Transport};
use miette::{Context, Result, bail, ensure};

const MAX_MIB: u64 = 16;
const MAX_ENDPOINTS: usize = 100_000;

/// A column with one of these words in its title holds the endpoints. The earlier word wins.
const HOST_TITLES: [&str; 15] = [
    "url", "uri", "endpoint", "target", "fqdn", "hostname", "host", "domain", "dns", "server",
    "address", "ip", "site", "service", "name",
];
const PORT_TITLES: [&str; 1] = ["port"];
const SCHEME_TITLES: [&str; 3] = ["scheme", "starttls", "protocol"];

pub(super) struct List {
    pub(super) lines: Vec<Line>,
    /// The numbers of the lines that were taken for titles, and so are not probed.
    pub(super) titles: Vec<usize>,
}

/// A line that should name an endpoint. Its text is not kept, since it may hold a password.
pub(super) struct Line {
    pub(super) number: usize,
    pub(super) service: Result<Service>,
}

/// Where a row of titles says that each part stands.
struct Columns {
    host: usize,
    port: Option<usize>,
    scheme: Option<usize>,
}

impl List {
    /// `usual` is the transport of an endpoint that has no scheme.
    pub(super) fn read(path: &Path, usual: Transport) -> Result<Self> {
        Self::parse(&read_long_text(path, MAX_MIB)?, usual)
            .wrap_err_with(|| format!("cannot use {}", path.display()))
    }

    fn parse(text: &str, usual: Transport) -> Result<Self> {
        ensure!(
            !text.contains('\0'),
            help = "save it as CSV or as plain text, in UTF-8",
            "it is not a text file"
        );
        let text = without_comments(text)?;
        let all = rows(&text, delimiter(&text));
        let (titles, body) = all.split_at(count_titles(&all));
        ensure!(
            !body.is_empty(),
            help = "write a host, HOST:PORT or a URL on each line",
            "it lists no endpoint"
        );
        ensure!(
            body.len() <= MAX_ENDPOINTS,
            help = "split it into several lists",
            "its {} endpoints are over the limit of 100,000",
            body.len()
        );
        let columns = titles.last().filter(|row| row.cells.len() > 1).and_then(Columns::titled);
        let line = |row: &Row| Line {
            number: row.line,
            service: match &columns {
                Some(columns) => columns.service(row, usual),
                None => untitled_service(row, usual),
            },
        };
        Ok(Self {
            lines: body.iter().map(line).collect(),
            titles: titles.iter().map(|row| row.line).collect(),
        })
    }
}

/// A comment begins with a `#` at the start of a line or after a space, outside any quotes.
fn without_comments(text: &str) -> Result<String> {
    let (mut kept, mut open_quote) = (String::new(), None);
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (number, line) in (1..).zip(lines) {
        // A spreadsheet puts quotes around a comment that has a delimiter in it.
        let is_quoted_comment =
            line.starts_with("\"#") && line.matches('"').count().is_multiple_of(2);
        let is_hint_for_excel = number == 1 && line.trim_matches('"').starts_with("sep=");
        let is_left_out = open_quote.is_none() && (is_quoted_comment || is_hint_for_excel);
        let mut may_begin_comment = true;
        for character in line.chars().filter(|_| !is_left_out) {
            match character {
                '#' if may_begin_comment && open_quote.is_none() => break,
                '"' => open_quote = open_quote.xor(Some(number)),
                _ => {}
            }
            may_begin_comment = character.is_whitespace();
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

/// The delimiter is the one that stands on the most lines, and of equals the rarest in prose.
fn delimiter(text: &str) -> u8 {
    let lines_with =
        |&delimiter: &u8| text.lines().filter(|line| line.contains(char::from(delimiter))).count();
    DELIMITERS.into_iter().max_by_key(lines_with).expect("there are some")
}

/// Titles stand above the first row that surely names an endpoint. A lone word there, such as
/// `db1`, is a host, unless it is a usual title or stands above the titles of several columns.
fn count_titles(rows: &[Row]) -> usize {
    let top = rows.iter().take_while(|row| !row.cells.iter().any(|cell| is_surely_endpoint(cell)));
    let is_prose = |row: &Row| is_sentence(&row.cells[0]);
    let names_columns = |row: &Row| {
        Columns::titled(row).is_some() && !row.cells.iter().any(|cell| is_whole_number(cell))
    };
    let prose = top.clone().take_while(|row| is_prose(row)).count();
    let captions = top.clone().take_while(|row| is_prose(row) || row.cells.len() == 1).count();
    let mut could_be_header = top.clone().take(captions + 1);
    match could_be_header.position(|row| row.cells.len() > 1 && names_columns(row)) {
        Some(index) => index + 1,
        None => prose + usize::from(top.clone().nth(prose).is_some_and(names_columns)),
    }
}

fn is_whole_number(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// Words with spaces between them are no host, unless one of them is.
fn is_sentence(cell: &str) -> bool {
    cell.contains(' ') && !cell.split(' ').any(is_surely_endpoint)
}

/// A bare number or a date reads as an IP address too, and is far more likely not to be one.
fn is_surely_endpoint(cell: &str) -> bool {
    let host = cell.split(':').next().unwrap_or_default();
    let is_number = cell.chars().all(|c| c.is_ascii_digit() || ".:/-".contains(c))
        && host.parse::<std::net::Ipv4Addr>().is_err()
        && !cell.contains("::");
    let has_form = cell.trim_end_matches(['.', ':']).contains(['.', ':'])
        || cell.eq_ignore_ascii_case("localhost");
    let is_title = cell.to_ascii_lowercase().ends_with(":port");
    cell.contains("://") || (has_form && !is_number && !is_title && !cell.contains([' ', '@']))
}

impl Columns {
    fn titled(row: &Row) -> Option<Self> {
        let find = |titles: &[&str]| {
            // A title that is the word alone goes before one that has it among others.
            let is_alone = |cell: &str, title: &str| {
                cell.strip_suffix('s').unwrap_or(cell) == title || cell == title
            };
            let is_among = |cell: &str, title: &str| {
                cell.split([' ', '_', ':', '/', '(', ')']).any(|word| is_alone(word, title))
            };
            titles.iter().find_map(|title| {
                let cells = || row.cells.iter().map(|cell| cell.to_lowercase());
                cells()
                    .position(|cell| is_alone(&cell, title))
                    .or_else(|| cells().position(|cell| is_among(&cell, title)))
            })
        };
        let port = find(&PORT_TITLES);
        let host = find(&HOST_TITLES).or(port.and_then(|port| port.checked_sub(1)))?;
        Some(Self {
            host,
            port: port.filter(|&port| port != host),
            scheme: find(&SCHEME_TITLES).filter(|&scheme| scheme != host),
        })
    }

    fn service(&self, row: &Row, usual: Transport) -> Result<Service> {
        let cell = |index: Option<usize>| {
            row.cells.get(index?).map(String::as_str).filter(|cell| !cell.is_empty())
        };
        let Some(host) = cell(Some(self.host)) else {
            bail!(
                help = "fill it in, or remove the row",
                "column {}, which should hold the host, is empty",
                self.host + 1
            );
        };
        // Inventories also note the protocol beneath TLS, which says nothing of how TLS starts.
        let scheme = cell(self.scheme)
            .filter(|name| !name.eq_ignore_ascii_case("tcp") && !host.contains("://"));
        let text = scheme.map_or_else(|| host.into(), |scheme| format!("{scheme}://{host}"));
        with_port(Service::parse(&text, usual)?, cell(self.port))
    }
}

/// With no titles, a row has one endpoint, perhaps its port next, and otherwise only remarks.
fn untitled_service(row: &Row, usual: Transport) -> Result<Service> {
    const ADD_TITLES: &str =
        "put one endpoint on each line, or add a row of titles with a column named host";
    let mut sure = (0..row.cells.len()).filter(|&index| is_surely_endpoint(&row.cells[index]));
    let first_filled = || row.cells.iter().position(|cell| !cell.is_empty());
    let index = sure.next().or_else(first_filled).unwrap_or_default();
    let (text, rest) = (&row.cells[index], &row.cells[index + 1..]);
    let after_scheme = text.split_once("://").map_or("", |(_, rest)| rest);
    ensure!(
        !(after_scheme.contains(':')
            && !after_scheme.contains('@')
            && rest.iter().any(|cell| cell.contains('@'))),
        help = "leave any password out of the URL, or add a row of titles with a column named url",
        "the line has an @ after a delimiter, so it is unclear where its URL ends"
    );
    ensure!(
        sure.next().is_none(),
        help = ADD_TITLES,
        "the line seems to name more than one endpoint"
    );
    let port = rest.first().filter(|cell| is_whole_number(cell));
    ensure!(
        !is_whole_number(text),
        help = ADD_TITLES,
        "the line has a number where a host should be"
    );
    with_port(Service::parse(text, usual)?, port.map(String::as_str))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> String {
        let lines = List::parse(text, Transport::Tls).unwrap().lines.into_iter();
        let name = |line: Line| {
            line.service.map_or_else(|_| format!("!{}", line.number), |service| service.name())
        };
        Vec::from_iter(lines.map(name)).join(" ")
    }

    #[test]
    fn list_is_the_same_however_it_is_kept() {
        for text in [
            "a.test\nb.test:8443\nsmtp://c.test",
            "# Ours, \"all\n\n  A.test  # web; front, \"x\r\nhttps://b.test:8443/x#y\rsmtp://c.test\n",
            "Host\na.test\nb.test:8443\nsmtp://c.test\n",
            "Our servers, 30.12.2026\n\na.test\nb.test:8443\nsmtp://c.test\n",
            "sep=;\nInventory;;\n;;\nOwner;Port;Host name\nx@y.test;;a.test\n\"b; #2\nc\";8443.0;b.test\n;25;smtp://c.test\n",
            "Name,IP address,FQDN,Protocol,Port\nw,192.0.2.1,a.test,TCP,443\nx,192.0.2.2,b.test,HTTPS,8443\ny,,c.test,smtp,\n",
            "Rechner\tPort\na.test\t443\nb.test\t8443\nsmtp://c.test\t\n",
            "\"# all, of them\";\na.test;;web, old\nb.test;8443;\nmail;smtp://c.test;25\n",
            "host:port\n\"a.test\"\n\"b.test:8443\"\nsmtp://me:pw@c.test\n",
        ] {
            assert_eq!(names(text), "a.test b.test:8443 smtp://c.test:25", "{text}");
        }
    }

    #[test]
    fn short_host_is_not_taken_for_a_title() {
        assert_eq!(names("db1\nweb-server\nlocalhost\nhost\n"), "db1 web-server localhost host");
        assert_eq!(names("db1;5432\nserver;443\n"), "db1:5432 server");
        assert_eq!(names("db1\nserver\nweb\n"), "db1 server web");
    }

    #[test]
    fn unclear_line_stays_in_the_list_as_a_fault() {
        let text = "a.test b.test\na.test;b.test\nhttp://a.test\npostgres://me:12;34@a.test\na.test:1;2\n7\nb.test;99999\nb.test";
        assert_eq!(names(text), "!1 !2 !3 !4 !5 !6 !7 b.test");
        assert_eq!(names("host,port\n,443\na.test,\"443, 8443\""), "!2 !3");
        for (text, cause) in [
            ("# none\nhost\n", "no endpoint"),
            ("a.test\nb.test,\"x\nc.test", "line 2"),
            ("PK\0", "not a text file"),
        ] {
            assert!(List::parse(text, Transport::Tls).err().unwrap().to_string().contains(cause));
        }
    }
}

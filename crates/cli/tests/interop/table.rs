//! The table of interop results for one peer, with a row for each role and certificate type, and a
//! column for each key exchange group.

use std::io::Write;
use std::{fmt, thread};

use serde_json::Value;

pub(crate) const ALL_GROUPS: &[&str] = &[
    "X25519MLKEM768",
    "SecP256r1MLKEM768",
    "SecP384r1MLKEM1024",
    "MLKEM768",
    "MLKEM1024",
    "X25519",
    "secp256r1",
    "secp384r1",
];
pub(crate) const ALL_CHAINS: &[&str] =
    &["ed25519", "ecdsa-p256", "rsa-2048", "ml-dsa-44", "ml-dsa-65", "ml-dsa-87"];
pub(crate) const CLASSICAL_CHAINS: &[&str] = &["ed25519", "ecdsa-p256", "rsa-2048"];

/// One end's JSON description of a connection, which has a `group` field, or the reason why the
/// connection failed.
pub(crate) type ConnectionReport = Result<Value, String>;

pub(crate) struct Table {
    peer: &'static str,
    groups: &'static [&'static str],
    rows: Vec<(String, Vec<Result<(), String>>)>,
}

impl Table {
    pub(crate) fn new(peer: &'static str, groups: &'static [&'static str]) -> Self {
        Self { peer, groups, rows: Vec::new() }
    }

    /// Adds a row to the table of interop results by calling `connect` for every key exchange
    /// group, in parallel. A group passes if the connection succeeds and reports that it used that
    /// group.
    pub(crate) fn row(
        &mut self,
        role: &str,
        chain: &str,
        connect: impl Fn(&str) -> ConnectionReport + Sync,
    ) {
        let cell = |group: &str| match connect(group)? {
            seen if seen["group"] == group => Ok(()),
            seen => Err(format!("another group: {seen}")),
        };
        let cells = thread::scope(|scope| {
            let started: Vec<_> =
                self.groups.iter().map(|group| scope.spawn(|| cell(group))).collect();
            started.into_iter().map(|cell| cell.join().unwrap()).collect()
        });
        self.rows.push((format!("{role}, {chain}"), cells));
    }

    /// Prints the table of interop results. Panics unless it holds exactly `cells` results and all
    /// of them passed.
    #[track_caller]
    pub(crate) fn finish(mut self, cells: usize) {
        self.rows.sort();
        // The table is written directly, because the test harness hides `print!` in a passing test.
        std::io::stdout().write_all(self.to_string().as_bytes()).unwrap();
        let failures = self.failures();
        assert!(failures.is_empty(), "{}", failures.join("\n"));
        assert_eq!(self.rows.len() * self.groups.len(), cells);
    }

    fn failures(&self) -> Vec<String> {
        let rows = self.rows.iter().flat_map(|(row, cells)| {
            let cells = self.groups.iter().zip(cells);
            cells.filter_map(move |(group, cell)| {
                cell.as_ref().err().map(|why| format!("{row}, {group}: {why}"))
            })
        });
        rows.collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{:28} {}", self.peer, self.groups.join(" "))?;
        for (row, cells) in &self.rows {
            write!(f, "  {row:26}")?;
            for (group, cell) in self.groups.iter().zip(cells) {
                write!(f, " {:1$}", if cell.is_ok() { "ok" } else { "FAILED" }, group.len())?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// Asserts that a deliberately misconfigured connection failed, with an error that mentions
/// `cause`.
#[track_caller]
pub(crate) fn refused(seen: ConnectionReport, cause: &str) {
    let why = seen.expect_err("the control connected");
    assert!(why.to_lowercase().contains(&cause.to_lowercase()), "not for {cause:?}: {why}");
}

#[test]
fn cell_fails_on_an_error_or_another_group() {
    let mut table = Table::new("peer", &["a", "b", "c"]);
    table.row("client", "chain", |group| match group {
        "c" => Err("alert".into()),
        _ => Ok(serde_json::json!({ "group": "a" })),
    });
    let expected = [r#"client, chain, b: another group: {"group":"a"}"#, "client, chain, c: alert"];
    assert_eq!(table.failures(), expected);
    assert_eq!(table.to_string().matches("FAILED").count(), 2);
}

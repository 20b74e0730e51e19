//! The report that a run prints: a table of backends against proved properties, and then any
//! failures.

use std::collections::BTreeSet;
use std::fmt::Display;

use comfy_table::{Table, presets};
use miette::Result;

#[derive(Default)]
pub(crate) struct Report {
    /// The columns of the printed table of results, which has a row for each backend. A column has
    /// the name of a property, such as "ML-KEM routines", and the result for each backend so far.
    columns: Vec<(&'static str, Vec<String>)>,
    backends: Vec<String>,
    /// The results that belong to no single backend, which are printed below the table.
    lines: Vec<String>,
    not_run: BTreeSet<&'static str>,
    failures: Vec<String>,
}

impl Report {
    pub(crate) fn start_backend(&mut self, name: String) {
        self.backends.push(name);
    }

    pub(crate) fn cell(&mut self, property: &'static str, text: impl Display) {
        match self.columns.iter_mut().find(|(name, _)| *name == property) {
            Some((_, cells)) => cells.push(text.to_string()),
            None => self.columns.push((property, vec![text.to_string()])),
        }
    }

    /// Records each failure among the named `outcomes`, and returns whether all of them succeeded.
    pub(crate) fn passed<'a, T: 'a>(
        &mut self,
        outcomes: impl IntoIterator<Item = (&'a str, &'a Result<T>)>,
    ) -> bool {
        let (before, backend) =
            (self.failures.len(), self.backends.last().cloned().unwrap_or_default());
        let failures = outcomes
            .into_iter()
            .filter_map(|(name, outcome)| Some((name, outcome.as_ref().err()?)));
        self.failures
            .extend(failures.map(|(name, error)| explain(&format!("{backend}, {name}"), error)));
        self.failures.len() == before
    }

    pub(crate) fn line(&mut self, name: &str, outcome: Result<String>) {
        self.failures.extend(outcome.as_ref().err().map(|error| explain(name, error)));
        self.lines.push(format!("{name}: {}", outcome.as_deref().unwrap_or(FAILED)));
    }

    pub(crate) fn not_run(&mut self, why: &'static str) {
        self.not_run.insert(why);
    }

    pub(crate) fn has_failed(&self) -> bool {
        !self.failures.is_empty()
    }

    pub(crate) fn print(&self) {
        let mut table = Table::new();
        let properties = self.columns.iter().map(|(property, _)| *property);
        table.load_preset(presets::NOTHING).set_header(["Backend"].into_iter().chain(properties));
        table.add_rows(self.backends.iter().enumerate().map(|(row, backend)| {
            [backend].into_iter().chain(self.columns.iter().map(move |(_, cells)| &cells[row]))
        }));
        println!("\n{}\n", table.trim_fmt());
        self.lines.iter().for_each(|line| println!(" {line}"));
        self.not_run.iter().for_each(|why| println!(" Not run: {why}"));
        self.failures.iter().for_each(|failure| eprintln!("\n{failure}"));
    }
}

pub(crate) const NOT_RUN: &str = "not run";
pub(crate) const FAILED: &str = "FAILED";

pub(crate) fn verdict(passed: bool) -> &'static str {
    if passed { "proved" } else { FAILED }
}

pub(crate) fn explain(subject: &str, error: &miette::Report) -> String {
    let help = error.help().map(|help| format!("\n  help: {help}"));
    format!("error: {subject}: {error:#}{}", help.unwrap_or_default())
}

//! Writes `endpoints.csv`, which has a row for each probed endpoint.

use std::io::Write;

use keyshare_cost::Fit;

use super::{Chain, Endpoint, phrases};
use crate::formulas::without_formulas;

type Column = (&'static str, fn(&Endpoint) -> String);

const COLUMNS: [Column; 16] = [
    ("endpoint", |endpoint| endpoint.name.clone()),
    ("transport", |endpoint| endpoint.transport.name().into()),
    ("hybrid", |endpoint| endpoint.is_hybrid().to_string()),
    ("status", |endpoint| endpoint.status.name().into()),
    ("fix", |endpoint| endpoint.fix.name().into()),
    ("key_exchange", |endpoint| endpoint.key_exchange.clone()),
    ("addresses", |endpoint| {
        joined(
            endpoint
                .addresses
                .iter()
                .map(|(address, status)| format!("{address} {}", status.name())),
        )
    }),
    ("proxy", |endpoint| endpoint.proxy.clone().unwrap_or_default()),
    ("subject", |endpoint| of_each_chain(endpoint, |chain| chain.subject.clone())),
    ("key_algorithm", |endpoint| of_each_chain(endpoint, |chain| chain.key_algorithm.clone())),
    ("chain_bytes", |endpoint| of_each_chain(endpoint, |chain| chain.bytes.to_string())),
    ("not_after", |endpoint| of_each_chain(endpoint, |chain| chain.not_after.clone())),
    ("chain_trusted", |endpoint| {
        of_each_chain(endpoint, |chain| chain.trust_problem.is_none().to_string())
    }),
    ("overflowing_steps", |endpoint| of_each_chain(endpoint, overflowing_steps)),
    ("verdict", |endpoint| endpoint.verdict.clone()),
    ("advice", |endpoint| joined(endpoint.advice.iter().cloned())),
];

pub(super) fn write(endpoints: &[&Endpoint], file: &mut dyn Write) -> csv::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    table.write_record(COLUMNS.map(|(title, _)| title))?;
    for endpoint in endpoints {
        table.write_record(COLUMNS.map(|(_, cell)| without_formulas(&cell(endpoint))))?;
    }
    Ok(table.flush()?)
}

fn overflowing_steps(chain: &Chain) -> String {
    let Ok(sizing) = &chain.sizing else { return "unknown".into() };
    let steps = Vec::from_iter(phrases::steps_that(sizing, Fit::Over));
    if steps.is_empty() { "none".into() } else { steps.join(", ") }
}

fn of_each_chain(endpoint: &Endpoint, value: fn(&Chain) -> String) -> String {
    joined(endpoint.chains.iter().map(value))
}

fn joined(values: impl Iterator<Item = String>) -> String {
    Vec::from_iter(values).join(" | ")
}

//! Helpers that read the JSON of `keyshare cost`.

use serde_json::Value;

pub(crate) fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

pub(crate) fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// Iterates over the entries of `options` in the JSON of `keyshare cost`, and then over the entries
/// of each option's `remedies`.
pub(crate) fn costs(answer: &Value) -> impl Iterator<Item = &Value> {
    let steps = answer["options"].as_array().unwrap();
    steps.iter().chain(steps.iter().flat_map(|step| step["remedies"].as_array().unwrap()))
}

//! Helpers that run `keyshare probe` and read its JSON.

use serde_json::Value;

use super::run;
use crate::support::Folder;

/// Probes `localhost:port`, trusting `a/ca.pem`, and returns the exit status and the JSON.
pub(crate) fn probe(folder: &Folder, port: u16, options: &str) -> (i32, Value) {
    let timeout = if options.contains("--timeout") { "" } else { "--timeout 180" };
    let arguments = format!("probe localhost:{port} --ca a/ca.pem --json {timeout} {options}");
    let (status, findings, error) = run(folder, &arguments);
    (status, serde_json::from_str(&findings).expect(&error))
}

pub(crate) fn groups(findings: &Value, outcome: &str) -> Vec<Value> {
    let trials = findings["groups"].as_array().unwrap().iter();
    trials.filter(|trial| trial["outcome"] == outcome).map(|trial| trial["group"].clone()).collect()
}

#[track_caller]
pub(crate) fn assert_verdict(findings: &Value, words: &str) {
    assert!(findings["verdict"].as_str().unwrap().contains(words), "{findings}");
}

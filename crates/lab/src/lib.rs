//! The network lab: a scenario becomes cells, cells yield samples, samples yield a summary.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

pub mod record;
pub mod units;
pub mod worker;

mod run;
mod scenario;
mod store;
mod summary;

pub use run::{Lab, Unavailable};
pub use scenario::{MAX_SAMPLES, Scenario};
pub use store::{REPORT_FILE, RUN_FILE, ResultsFolder, SAMPLES_FILE, SUMMARY_FILE};
pub use summary::{CellSummary, PERCENTILES, Summary};

//! The network lab: a scenario becomes cells, cells yield samples, samples yield a summary.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

pub mod guest;
pub mod record;
pub mod timeline;
pub mod units;

mod advice;
mod engine;
mod grid;
mod run;
mod sample;
mod scenario;
mod shard;
mod statistics;
mod store;
mod summary;

pub use advice::explain;
pub use engine::{Engine, Lab, Unavailable, diagnose};
pub use run::{MAX_TIMELINES, Progress, RunOptions, rehearse};
pub use scenario::{MAX_SAMPLES, Scenario, values};
pub use shard::Shard;
pub use statistics::{Estimate, PERCENTILES, Times};
pub use store::{
    CAPTURES_FOLDER, CHARTS_FOLDER, REPORT_FILE, RUN_FILE, Results, ResultsFolder, SAMPLES_FILE,
    SUMMARY_FILE,
};
pub use summary::{CellSummary, Comparison, Summary};

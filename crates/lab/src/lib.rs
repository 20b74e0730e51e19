//! The network lab, which times TLS connections over emulated network paths.
//!
//! A *scenario* lists networks, *transfers* (HTTP workloads) and TLS configurations (*variants*).
//! Each combination of the three is a *cell*. The lab takes many *samples* (timed connections or
//! page loads) of each cell, stores them, and summarises them as percentiles.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

pub mod guest;
pub mod record;
pub mod timeline;
pub mod units;

mod accumulator;
mod advice;
mod chain;
mod engine;
mod grid;
mod lane;
mod mixture;
mod page;
mod plan;
mod quic;
mod round_trips;
mod run;
mod scenario;
mod shard;
mod statistics;
mod store;
mod summary;
mod transfer;
mod variant;

pub use advice::explain;
pub use engine::{Engine, Lab, Unavailable, diagnose};
pub use mixture::{Mixture, samples_for_mixture};
pub use quic::check_quic;
pub use run::{MAX_TIMELINES, Progress, RunOptions, rehearse};
pub use scenario::{MAX_SAMPLES, Preset, Scenario, values};
pub use shard::Shard;
pub use statistics::{Estimate, PERCENTILES, Proportion, Times, samples_needed};
pub use store::{
    CAPTURES_FOLDER, CHARTS_FOLDER, REPORT_FILE, RUN_FILE, Results, ResultsFolder, SAMPLES_FILE,
    SUMMARY_FILE,
};
pub use summary::{CellSummary, Comparison, Summary};

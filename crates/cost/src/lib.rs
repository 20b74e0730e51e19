//! A question about one service becomes a scenario, and that scenario's summary an answer.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

mod answer;
mod networks;
mod plan;
mod window;

pub use answer::{Answer, Cost, RemedyCost};
pub use networks::NamedNetwork;
pub use plan::{Plan, Question, Remedy, SCENARIO_FILE};

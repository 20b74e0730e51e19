//! A question about one service becomes sizes and scenarios, and what the lab finds for those
//! becomes an answer.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

mod answer;
mod change;
mod evaluate;
mod notes;
mod plan;
mod prediction;
mod question;
mod quic;
mod scenarios;
mod sizing;
mod steps;
mod variant;
mod window;

pub use answer::{Answer, Cost, LikeForLike, RemedyCost, ResponseCost};
pub use change::Change;
pub use evaluate::Measured;
pub use notes::{Note, Unneeded};
pub use plan::Plan;
pub use prediction::Fit;
pub use question::Question;
pub use scenarios::{Experiment, SHORTER_CHAIN_FILE};
pub use sizing::{Sizing, StepFit};
pub use steps::{Outlook, Step};
pub use variant::Remedy;

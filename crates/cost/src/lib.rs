//! Works out the bytes, round trips and time that each post-quantum option, such as ML-DSA-44
//! certificates, adds to one service's handshakes. A [`Question`] holds the user's chain and
//! networks. From it, a [`Plan`] computes the handshake sizes and the scenarios for the network lab
//! to run. An [`Answer`] combines those sizes with the lab's measurements.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

mod answer;
mod audience;
mod change;
mod evaluate;
mod load;
mod measured;
mod notes;
mod other_windows;
mod overflow;
mod parts;
mod path_outcome;
mod plan;
mod prediction;
mod question;
mod quic;
mod scenarios;
mod significance;
mod sizing;
mod steps;
mod tcp;
mod variant;

pub use answer::{Answer, Cost, LikeForLike, NetworkShare, RemedyCost, ResponseCost};
pub use audience::{Audience, AudienceFile, Member, named_networks, resumed_share};
pub use change::Change;
pub use load::{CpuTimes, ServerLoad};
pub use measured::Measured;
pub use notes::{Note, Unneeded};
pub use overflow::Overflow;
pub use parts::{Experiment, Part};
pub use plan::Plan;
pub use prediction::Fit;
pub use question::Question;
pub use scenarios::SHORTER_CHAIN_FILE;
pub use significance::Significance;
pub use sizing::{Sizing, StepFit};
pub use steps::{Outlook, Step};
pub use variant::Remedy;

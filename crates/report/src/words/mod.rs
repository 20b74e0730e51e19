//! Formats numbers, confidence intervals and scenario settings as text for reports.

mod intervals;
mod numbers;
mod parts;
mod paths;
mod text;
mod transfers;
mod variants;

pub(crate) use intervals::{
    counts, interval, missing_intervals, share, share_with_interval, time_interval,
};
pub(crate) use numbers::{
    chain_size, counted, percent, rate, response, round, round_trips, signed_time, size, time,
};
pub(crate) use parts::{Key, Part, phrase, shared, without};
pub(crate) use paths::{path_parts, paths, settings};
pub(crate) use text::{escaped, joined, list, truncated};
pub(crate) use transfers::{TransferNames, start_of_times};
pub(crate) use variants::{SIZE_ONLY_NOTE, is_size_only, variant, with_size_only_mark};

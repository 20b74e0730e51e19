//! Heuristics that guess what one field in a CSV list of endpoints holds, such as a host, a number
//! or a sentence.

use std::net::Ipv4Addr;

/// Returns whether the CSV field `cell` clearly names an endpoint: a URL, `localhost`, or a word
/// with a dot or colon inside it. A bare word could be a host too, but is not certain to be.
/// Numbers, dates, email addresses and column headings such as `host:port` do not count.
pub(super) fn is_surely_endpoint(cell: &str) -> bool {
    let host = cell.split(':').next().unwrap_or_default();
    let is_number = cell.chars().all(|c| c.is_ascii_digit() || ".:/-".contains(c))
        && host.parse::<Ipv4Addr>().is_err()
        && !cell.contains("::");
    let has_form = cell.trim_end_matches(['.', ':']).contains(['.', ':'])
        || cell.eq_ignore_ascii_case("localhost");
    let is_title = cell.to_ascii_lowercase().ends_with(":port");
    cell.contains("://") || (has_form && !is_number && !is_title && !cell.contains([' ', '@']))
}

/// Returns whether `cell` is prose: several words, none of which clearly names an endpoint.
pub(super) fn is_sentence(cell: &str) -> bool {
    cell.contains(' ') && !cell.split(' ').any(is_surely_endpoint)
}

pub(super) fn is_whole_number(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

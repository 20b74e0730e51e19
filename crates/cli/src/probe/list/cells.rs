//! What the text of one cell looks like.

use std::net::Ipv4Addr;

/// A bare word could be a host too. So could a number or a date, and is far more likely not to be.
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

/// Words with spaces between them are no host, unless one of them is.
pub(super) fn is_sentence(cell: &str) -> bool {
    cell.contains(' ') && !cell.split(' ').any(is_surely_endpoint)
}

pub(super) fn is_whole_number(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

//! Reduces a page load in a browser's HAR file to the sizes of its requests and the dependencies
//! between them.

mod har;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;

use keyshare_basics::read_long_text;
use keyshare_endpoint::MAX_BODY_BYTES;
use miette::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::transfer::Request;
use har::Fetch;

const MAX_FILE_MIB: u64 = 128;
const MAX_ORIGINS: usize = 200;

/// The requests of one page load. No URL, header or content of the HAR file is kept, since the file
/// may hold cookies and tokens.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Page {
    pub(crate) name: String,
    /// The page's requests, in the order in which the browser started them. There is at least one
    /// request.
    pub(crate) requests: Vec<Request>,
    /// How many entries of the HAR file were left out because they failed or never went to the
    /// network.
    pub(crate) left_out: usize,
}

impl Page {
    pub(crate) fn from_file(path: &Path, name: String) -> Result<Self> {
        Self::from_text(&read_long_text(path, MAX_FILE_MIB)?, name)
    }

    fn from_text(text: &str, name: String) -> Result<Self> {
        let mut fetches = har::read(text)?;
        fetches.sort_by(|one, other| one.began_ms.total_cmp(&other.began_ms));

        let (mut requests, mut origins) = (Vec::new(), HashMap::new());
        // For each HAR entry, `stands_for` holds the request that the entry's dependants wait for.
        // The dependants of an entry that is left out inherit that entry's dependency.
        let mut stands_for: Vec<Option<usize>> = Vec::new();
        for (index, fetch) in fetches.iter().enumerate() {
            let after = cause(fetch, &fetches[..index]).and_then(|earlier| stands_for[earlier]);
            let Some([request_bytes, response_bytes]) = fetch.body_bytes else {
                stands_for.push(after);
                continue;
            };
            let next = origins.len();
            let origin = *origins.entry(fetch.url.as_ref().map(url::Url::origin)).or_insert(next);
            stands_for.push(Some(requests.len()));
            requests.push(Request { origin, after, request_bytes, response_bytes });
        }

        ensure!(
            !requests.is_empty(),
            help = "record the page again, with the browser's cache turned off",
            "none of its {} entries was fetched over the network",
            fetches.len()
        );
        ensure!(
            origins.len() <= MAX_ORIGINS,
            help = "record one page, and stop when it has loaded",
            "it has {} origins, over the limit of {MAX_ORIGINS}",
            origins.len()
        );
        let bodies = requests.iter().flat_map(|one| [one.request_bytes, one.response_bytes]);
        ensure!(
            bodies.fold(0, u64::saturating_add) <= MAX_BODY_BYTES,
            help = "record one page, and stop when it has loaded",
            "its bodies come to over the limit of 1 GiB"
        );
        Ok(Self { name, left_out: fetches.len() - requests.len(), requests })
    }
}

/// Returns the index of the earlier fetch that caused `fetch`: a redirect to it, or else its
/// initiator. Only Chromium records initiators, so the fallback is the last fetch that ended before
/// `fetch` began, or else the page's first fetch.
fn cause(fetch: &Fetch, earlier: &[Fetch]) -> Option<usize> {
    let latest = |is_cause: &dyn Fn(&Fetch) -> bool| earlier.iter().rposition(is_cause);
    let redirect = latest(&|other| other.redirect.is_some() && other.redirect == fetch.url);
    let initiator = || latest(&|other| other.url.is_some() && other.url == fetch.initiator);
    let last_to_end = || {
        let ended =
            earlier.iter().enumerate().filter(|(_, other)| other.ended_ms <= fetch.began_ms);
        let last = ended.max_by(|one, other| one.1.ended_ms.total_cmp(&other.1.ended_ms));
        last.map(|(index, _)| index)
    };
    redirect.or_else(initiator).or_else(last_to_end).or((!earlier.is_empty()).then_some(0))
}

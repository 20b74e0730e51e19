//! Parses a scenario's `[transfer]` table into a list of HTTP workloads, each paired with an HTTP
//! version.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use keyshare_basics::help_of;
use keyshare_endpoint::Protocol;
use miette::Result;

use super::NamedPath;
use super::document::Node;
use super::values::{choice, file_label, list, named_file, response_size};
use crate::page::Page;
use crate::quic::check_quic;
use crate::transfer::{Transfer, Workload};

const MAX_TRANSFERS: usize = 1000;
const MAX_REQUESTS: u32 = 1000;

/// Returns an HTTP workload for every combination of the values in a scenario's `[transfer]` table.
/// In the list, the response size changes fastest and the HTTP version slowest. File names are
/// relative to the scenario's folder, `here`.
pub(super) fn transfers(
    table: Option<Node<'_>>,
    paths: &[NamedPath],
    here: &Path,
) -> Result<Vec<Transfer>> {
    let keys = ["protocol", "response", "request", "requests", "page"];
    let [protocol, response, request, requests, page] =
        table.map_or(Ok([None; 5]), |node| node.table(keys))?;
    let protocols = list_or(protocol, Protocol::Http1, |item| item.parse(choice))?;
    if let Some(node) = protocol.filter(|_| protocols.iter().any(|one| one.is_quic())) {
        paths.iter().try_for_each(|path| check_quic(&path.conditions)).map_err(|error| {
            node.error(&format!("\"http3\" cannot run here: {error}"), &help_of(&error))
        })?;
    }
    let responses = list_or(response, 0, |item| item.parse(response_size))?;
    let uploads = list_or(request, 0, |item| item.parse(response_size))?;
    let counts = list_or(requests, 1, |item| item.integer(1..=MAX_REQUESTS))?;
    let combinations = protocols.len() * responses.len() * uploads.len() * counts.len();
    if let Some(table) = table.filter(|_| combinations > MAX_TRANSFERS) {
        let problem = format!("makes more combinations than the limit of {MAX_TRANSFERS}");
        return Err(table.error(&problem, "shorten its lists, or split the scenario"));
    }

    let workloads = match (page, response.or(request).or(requests)) {
        (Some(_), Some(other)) => {
            return Err(other.error("cannot go with page", "a page has its own sizes; remove one"));
        }
        (Some(page), None) => pages(page, here)?,
        (None, _) => series(&counts, &uploads, &responses),
    };
    let over = |protocol| {
        workloads.iter().map(move |workload| Transfer { protocol, workload: workload.clone() })
    };
    Ok(protocols.into_iter().flat_map(over).collect())
}

fn list_or<T: PartialEq>(
    node: Option<Node<'_>>,
    default: T,
    read: impl Fn(Node<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    node.map_or(Ok(vec![default]), |node| list(node, read))
}

fn series(counts: &[u32], uploads: &[u64], responses: &[u64]) -> Vec<Workload> {
    let mut all = Vec::new();
    for &requests in counts {
        for &request_bytes in uploads {
            for &response_bytes in responses {
                all.push(Workload::Series { request_bytes, response_bytes, requests });
            }
        }
    }
    all
}

fn pages(node: Node<'_>, here: &Path) -> Result<Vec<Workload>> {
    list(node, |item| item.parse(|file| Ok(file.to_owned())))?;
    let names = node.items()?.into_iter().map(|item| item.parse(file_label));
    let names = names.collect::<Result<Vec<_>>>()?;
    if BTreeSet::from_iter(&names).len() < names.len() {
        let help = "results know a page by the name of its file alone, so rename one";
        return Err(node.error("has two files of the same name", help));
    }
    let read = |(item, name): (Node<'_>, String)| {
        let read = |path: &Path| Page::from_file(path, name.clone());
        Ok(Workload::Page(Arc::new(item.parse(|file| named_file(read, here, file))?)))
    };
    node.items()?.into_iter().zip(names).map(read).collect()
}

//! What a sample does once it is connected, and over which protocol.

use std::sync::Arc;

use keyshare_endpoint::Protocol;
use serde::{Deserialize, Serialize};

use crate::page::Page;

/// A workload over a protocol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Transfer {
    pub(crate) protocol: Protocol,
    pub(crate) workload: Workload,
}

/// The requests that a sample makes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Workload {
    /// Requests of one size, one after another, on one connection.
    Series { request_bytes: u64, response_bytes: u64, requests: u32 },
    /// The requests of a page, on a connection for each of its origins.
    Page(Arc<Page>),
}

/// One request of a workload.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// The number of the connection that carries it. They are numbered in order of first use.
    pub(crate) origin: usize,
    /// The number of the earlier request whose last byte it waits for.
    pub(crate) after: Option<usize>,
    pub(crate) request_bytes: u64,
    pub(crate) response_bytes: u64,
}

impl Workload {
    /// A single request with no bytes either way is left out, so that the sample ends with the
    /// handshake.
    pub(crate) fn requests(&self) -> Vec<Request> {
        match *self {
            Self::Series { request_bytes: 0, response_bytes: 0, requests: 1 } => Vec::new(),
            Self::Series { request_bytes, response_bytes, requests } => (0..requests as usize)
                .map(|number| Request {
                    origin: 0,
                    after: number.checked_sub(1),
                    request_bytes,
                    response_bytes,
                })
                .collect(),
            Self::Page(ref page) => page.requests.clone(),
        }
    }

    /// How many connections it opens.
    pub(crate) fn origins(&self) -> usize {
        self.requests().iter().map(|request| request.origin + 1).fold(1, usize::max)
    }

    /// The size of all the bodies together, in both directions.
    pub(crate) fn bytes(&self) -> u64 {
        self.requests().iter().map(|request| request.request_bytes + request.response_bytes).sum()
    }

    /// The most requests that must follow one another.
    pub(crate) fn depth(&self) -> u32 {
        let mut depths: Vec<u32> = Vec::new();
        for request in self.requests() {
            depths.push(1 + request.after.map_or(0, |earlier| depths[earlier]));
        }
        depths.into_iter().fold(0, u32::max)
    }
}

//! Describes a *transfer*: the HTTP requests that a sample makes once it is connected, and the
//! protocol that carries them.

use std::sync::Arc;

use keyshare_endpoint::Protocol;
use serde::{Deserialize, Serialize};

use crate::page::Page;

/// The requests that a sample makes, and the version of HTTP that carries them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Transfer {
    pub(crate) protocol: Protocol,
    pub(crate) workload: Workload,
}

/// The HTTP requests that the client makes during one measurement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Workload {
    /// A series of identical requests, made one after another on one connection.
    Series { request_bytes: u64, response_bytes: u64, requests: u32 },
    /// The requests of a recorded page load, with one connection for each origin.
    Page(Arc<Page>),
}

/// One HTTP request of a workload.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// The number of the origin whose connection carries the request. Origins are numbered from 0,
    /// in order of first use.
    pub(crate) origin: usize,
    /// The index of the earlier request that must finish before this request starts, or `None` if
    /// this request starts at once.
    pub(crate) after: Option<usize>,
    pub(crate) request_bytes: u64,
    pub(crate) response_bytes: u64,
}

impl Workload {
    /// Returns the workload's requests. For a single request with empty bodies in both directions,
    /// the list is empty, so that the sample ends with the handshake.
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

    /// Returns the number of origins, which is the number of connections that the workload opens.
    pub(crate) fn origins(&self) -> usize {
        self.requests().iter().map(|request| request.origin + 1).fold(1, usize::max)
    }

    /// Returns the total size in bytes of all the request and response bodies.
    pub(crate) fn bytes(&self) -> u64 {
        self.requests().iter().map(|request| request.request_bytes + request.response_bytes).sum()
    }

    /// Returns the length of the longest chain of requests in which each request waits for the
    /// previous request.
    pub(crate) fn depth(&self) -> u32 {
        let mut depths: Vec<u32> = Vec::new();
        for request in self.requests() {
            depths.push(1 + request.after.map_or(0, |earlier| depths[earlier]));
        }
        depths.into_iter().fold(0, u32::max)
    }
}

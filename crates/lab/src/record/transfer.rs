//! HTTP workloads, such as a download or a page load, in the form in which the lab's result files
//! store them.

use keyshare_endpoint::Protocol;
use serde::{Deserialize, Serialize};

use crate::page::Page;
use crate::transfer::{Request, Transfer, Workload};

/// A *transfer*: the HTTP requests that the client makes in each sample. Fields that older files
/// lack default to a single GET over HTTP/1.1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TransferRecord {
    /// The size of each response body in bytes. For a page load, this is the total of all response
    /// bodies.
    pub response_bytes: u64,
    /// The version of HTTP that the requests used.
    #[serde(default)]
    pub protocol: Protocol,
    /// The size of each request body in bytes. For a page load, this is the total of all request
    /// bodies.
    #[serde(default)]
    pub request_bytes: u64,
    /// The number of HTTP requests that the client makes in each measurement.
    #[serde(default = "one")]
    pub requests: u32,
    /// The name of the HAR (HTTP Archive) file that the requests came from, if they imitate a
    /// browser's page load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
}

fn one() -> u32 {
    1
}

impl TransferRecord {
    /// Returns a workload of one GET over HTTP/1.1. If `response_bytes` is zero, the client only
    /// makes a handshake and sends no request.
    pub fn download(response_bytes: u64) -> Self {
        Self {
            response_bytes,
            protocol: Protocol::Http1,
            request_bytes: 0,
            requests: 1,
            page: None,
        }
    }

    /// Returns whether this workload has no HTTP request, so that each measurement ends with the
    /// TLS handshake.
    pub fn is_handshake_only(&self) -> bool {
        *self == Self { protocol: self.protocol, ..Self::download(0) }
    }

    /// Returns the total size in bytes of all the request and response bodies of one sample.
    pub fn total_bytes(&self) -> u64 {
        let times = if self.page.is_some() { 1 } else { self.requests.into() };
        self.request_bytes.saturating_add(self.response_bytes).saturating_mul(times)
    }
}

impl From<&Transfer> for TransferRecord {
    fn from(&Transfer { protocol, ref workload }: &Transfer) -> Self {
        match *workload {
            Workload::Series { request_bytes, response_bytes, requests } => {
                Self { response_bytes, protocol, request_bytes, requests, page: None }
            }
            Workload::Page(ref page) => Self {
                response_bytes: page.requests.iter().map(|request| request.response_bytes).sum(),
                protocol,
                request_bytes: page.requests.iter().map(|request| request.request_bytes).sum(),
                requests: page.requests.len() as u32,
                page: Some(page.name.clone()),
            },
        }
    }
}

/// The part of a HAR file that results keep: the sizes of the requests and their dependencies, but
/// no URL, header or content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageRecord {
    /// The name of the HAR file, without its folder.
    pub name: String,
    /// The page's requests, in the order in which the browser started them.
    pub requests: Vec<PageRequestRecord>,
}

/// One request of a page load, as results store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageRequestRecord {
    /// The number of the origin that the request goes to. Origins are numbered from 0, in order of
    /// first use.
    pub origin: usize,
    /// The index of the earlier request that must finish before this request starts, or `None` if
    /// this request starts at once.
    pub after: Option<usize>,
    /// The size of the request body, in bytes.
    pub request_bytes: u64,
    /// The size of the response body, in bytes.
    pub response_bytes: u64,
}

impl From<&Page> for PageRecord {
    fn from(page: &Page) -> Self {
        let stored = |&Request { origin, after, request_bytes, response_bytes }| {
            PageRequestRecord { origin, after, request_bytes, response_bytes }
        };
        Self { name: page.name.clone(), requests: page.requests.iter().map(stored).collect() }
    }
}

/// Serde functions that write and read the list of a scenario's HTTP workloads in `run.json`.
pub(super) mod list {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::TransferRecord;

    #[derive(Serialize, Deserialize)]
    struct Stored {
        /// The response size, in bytes, of each of the scenario's HTTP workloads.
        response_bytes: Vec<u64>,
        /// The full description of each HTTP workload. It is omitted if every workload is a single
        /// GET over HTTP/1.1, which `response_bytes` describes completely.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        transfers: Option<Vec<TransferRecord>>,
    }

    fn downloads(sizes: &[u64]) -> Vec<TransferRecord> {
        sizes.iter().copied().map(TransferRecord::download).collect()
    }

    pub(crate) fn serialize<S: Serializer>(
        transfers: &[TransferRecord],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let response_bytes = Vec::from_iter(transfers.iter().map(|one| one.response_bytes));
        let transfers = (transfers != downloads(&response_bytes)).then(|| transfers.to_vec());
        Stored { response_bytes, transfers }.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<TransferRecord>, D::Error> {
        let Stored { response_bytes, transfers } = Stored::deserialize(deserializer)?;
        Ok(transfers.unwrap_or_else(|| downloads(&response_bytes)))
    }
}

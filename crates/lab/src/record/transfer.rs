//! A transfer and a page, as results state them.

use keyshare_endpoint::Protocol;
use serde::{Deserialize, Serialize};

use crate::page::Page;
use crate::transfer::{Request, Transfer, Workload};

/// What each sample of a cell did. Files that lack a field had one GET over HTTP/1.1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TransferRecord {
    /// The size of each response's body, or of all together for a page.
    pub response_bytes: u64,
    /// The version of HTTP.
    #[serde(default)]
    pub protocol: Protocol,
    /// The size of each request's body, or of all together for a page.
    #[serde(default)]
    pub request_bytes: u64,
    /// How many requests there were.
    #[serde(default = "one")]
    pub requests: u32,
    /// The name of the page's file, if the requests were those of a page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
}

fn one() -> u32 {
    1
}

impl TransferRecord {
    /// One GET over HTTP/1.1, or with no bytes the handshake alone.
    pub fn download(response_bytes: u64) -> Self {
        Self {
            response_bytes,
            protocol: Protocol::Http1,
            request_bytes: 0,
            requests: 1,
            page: None,
        }
    }

    /// Whether its samples end with the handshake, and send no request.
    pub fn is_handshake_only(&self) -> bool {
        *self == Self { protocol: self.protocol, ..Self::download(0) }
    }

    /// The size of all its bodies together, in both directions.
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

/// All that is kept of a HAR file: sizes and structure, and no address, header or content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageRecord {
    /// The name of its file, as the scenario gives it.
    pub name: String,
    /// Its requests, in the order in which the browser began them.
    pub requests: Vec<PageRequestRecord>,
}

/// One request of a page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageRequestRecord {
    /// The number of its origin. Origins are numbered from 0, in order of first use.
    pub origin: usize,
    /// The index of the earlier request whose last byte it waits for.
    pub after: Option<usize>,
    /// The size of its body.
    pub request_bytes: u64,
    /// The size of its response's body.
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

/// How `run.json` lists a scenario's transfers.
pub(super) mod list {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::TransferRecord;

    #[derive(Serialize, Deserialize)]
    struct Stored {
        /// The size of each transfer's response.
        response_bytes: Vec<u64>,
        /// This is left out if each transfer is a plain download, which its size describes.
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

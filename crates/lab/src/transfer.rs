//! What a sample does once it is connected, and over which protocol.

use keyshare_endpoint::Protocol;
use serde::{Deserialize, Serialize};

/// A workload over a protocol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Transfer {
    pub(crate) protocol: Protocol,
    pub(crate) workload: Workload,
}

/// The requests that a sample makes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Workload {
    /// With no bytes to fetch, the sample ends with the handshake.
    Download { response_bytes: u64 },
}

impl Workload {
    /// The least that a client can ask for, which serves to warm a lane up.
    pub(crate) const ONE_BYTE: Self = Self::Download { response_bytes: 1 };

    /// The size of all the responses' bodies together.
    pub(crate) fn response_bytes(&self) -> u64 {
        let Self::Download { response_bytes } = self;
        *response_bytes
    }
}

//! A transfer, as results state it.

use serde::{Deserialize, Serialize};

use crate::transfer::Transfer;

/// What each sample of a cell did.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TransferRecord {
    /// The size of the response's body.
    pub response_bytes: u64,
}

impl TransferRecord {
    /// One GET over HTTP/1.1, or with no bytes the handshake alone.
    pub fn download(response_bytes: u64) -> Self {
        Self { response_bytes }
    }
}

impl From<&Transfer> for TransferRecord {
    fn from(transfer: &Transfer) -> Self {
        Self::download(transfer.workload.response_bytes())
    }
}

/// How `run.json` lists a scenario's transfers.
pub(super) mod list {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::TransferRecord;

    #[derive(Serialize, Deserialize)]
    struct Stored {
        response_bytes: Vec<u64>,
    }

    pub(crate) fn serialize<S: Serializer>(
        transfers: &[TransferRecord],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let response_bytes = transfers.iter().map(|transfer| transfer.response_bytes).collect();
        Stored { response_bytes }.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<TransferRecord>, D::Error> {
        let Stored { response_bytes } = Stored::deserialize(deserializer)?;
        Ok(response_bytes.into_iter().map(TransferRecord::download).collect())
    }
}

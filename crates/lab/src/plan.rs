//! A scenario whose certificates have been made, which is all that a lane needs.

use std::time::Duration;

use keyshare_endpoint::{Issued, Protocol};
use keyshare_netsim::Conditions;
use serde::{Deserialize, Serialize};

use crate::grid::Grid;
use crate::scenario::{OtherServer, Tls};
use crate::transfer::Transfer;

/// It can be serialised, so that it can travel to a guest.
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) grid: Grid,
    /// Without it, each cell has a timeout that suits its path and size.
    pub(crate) timeout: Option<Duration>,
    #[serde(with = "crate::record::paths")]
    pub(crate) paths: Vec<Conditions>,
    pub(crate) transfers: Vec<Transfer>,
    pub(crate) variants: Vec<Prepared>,
}

/// A variant with its certificates.
#[derive(Serialize, Deserialize)]
pub(crate) struct Prepared {
    pub(crate) name: String,
    pub(crate) tls: Tls,
    pub(crate) chain: Issued,
    pub(crate) client_chain: Option<Issued>,
    pub(crate) server: Option<OtherServer>,
}

impl Plan {
    /// Each protocol that a transfer has, once.
    pub(crate) fn protocols(&self) -> impl Iterator<Item = Protocol> {
        let is_used =
            |protocol: &Protocol| self.transfers.iter().any(|one| one.protocol == *protocol);
        Protocol::ALL.into_iter().filter(is_used)
    }

    pub(crate) fn has_quic(&self) -> bool {
        self.protocols().any(Protocol::is_quic)
    }
}

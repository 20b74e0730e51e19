//! A *plan* holds everything that is needed to take measurements: the networks, HTTP workloads and
//! TLS configurations of a scenario file, and the certificates generated for them.

use std::time::Duration;

use keyshare_endpoint::{Issued, Protocol};
use keyshare_netsim::Conditions;
use serde::{Deserialize, Serialize};

use crate::grid::Grid;
use crate::transfer::Transfer;
use crate::variant::{OtherServer, Tls};

/// The networks, HTTP workloads and TLS configurations to measure, with their generated
/// certificates. It is serializable so that the host can pass it to a QEMU virtual machine.
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) grid: Grid,
    /// The timeout of each measured connection or page load. If it is `None`, the timeout is
    /// derived from the emulated network and the number and size of the HTTP requests and
    /// responses.
    pub(crate) timeout: Option<Duration>,
    #[serde(with = "crate::record::paths")]
    pub(crate) paths: Vec<Conditions>,
    pub(crate) transfers: Vec<Transfer>,
    pub(crate) variants: Vec<PreparedVariant>,
}

/// One TLS configuration of a scenario, with its generated certificate chains and private keys.
#[derive(Serialize, Deserialize)]
pub(crate) struct PreparedVariant {
    pub(crate) name: String,
    pub(crate) tls: Tls,
    pub(crate) chain: Issued,
    pub(crate) client_chain: Option<Issued>,
    pub(crate) server: Option<OtherServer>,
}

impl Plan {
    /// Returns the HTTP versions that the scenario's workloads use, without duplicates.
    pub(crate) fn protocols(&self) -> impl Iterator<Item = Protocol> {
        let is_used =
            |protocol: &Protocol| self.transfers.iter().any(|one| one.protocol == *protocol);
        Protocol::ALL.into_iter().filter(is_used)
    }

    pub(crate) fn has_quic(&self) -> bool {
        self.protocols().any(Protocol::is_quic)
    }
}

//! The client's side of one sample.

use std::io;
use std::net::SocketAddr;

use keyshare_endpoint::{Client, Connection, Handshake, Target};
use miette::{Result, bail};

use crate::transfer::Workload;

/// What the client saw. A failure keeps the parts that finished.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) handshake: Option<Handshake>,
    pub(super) end: Option<End>,
    pub(super) error: Option<String>,
}

/// The moment at which a workload was done.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub(super) ttfb_ms: f64,
    pub(super) ttlb_ms: f64,
    pub(super) bytes_sent: u64,
    pub(super) bytes_received: u64,
}

/// Fills in `outcome` and `open` as it goes, so that a timeout keeps what there is.
pub(super) async fn perform(
    client: &Client,
    server: SocketAddr,
    workload: &Workload,
    outcome: &mut Outcome,
    open: &mut Option<Connection>,
) -> Result<()> {
    let response_bytes = workload.bytes();
    let target: Target = format!("{server}/bytes/{response_bytes}").parse()?;
    let connection = open.insert(client.connect(&target).await?);
    let handshake = outcome.handshake.insert(connection.handshake().clone());
    if response_bytes == 0 {
        outcome.end = Some(End {
            ttfb_ms: handshake.handshake_ms,
            ttlb_ms: handshake.handshake_ms,
            bytes_sent: handshake.handshake_bytes_sent,
            bytes_received: handshake.handshake_bytes_received,
        });
        return Ok(());
    }
    let transfer = connection.get(&target, &mut io::sink()).await?;
    if (transfer.status, transfer.body_bytes) != (200, response_bytes) {
        bail!("the server answered {} with {} bytes", transfer.status, transfer.body_bytes);
    }
    outcome.end = Some(End {
        ttfb_ms: transfer.headers_ms,
        ttlb_ms: transfer.ttlb_ms,
        bytes_sent: transfer.bytes_sent,
        bytes_received: transfer.bytes_received,
    });
    Ok(())
}

//! What a path's settings mean for QUIC, whose window and congestion control are not the kernel's.

use std::sync::Arc;

use keyshare_endpoint::{QUIC_DATAGRAM_BYTES, QuicCongestion, QuicCounters, QuicSettings};
use keyshare_netsim::{Conditions, DropMode, End};
use miette::{Result, bail};

const UDP_HEADER_BYTES: u32 = 8;
/// RFC 9002, section 7.2, allows no smaller window.
const LEAST_INITCWND: u32 = 2;

/// Fails if QUIC cannot run on this path as it is described.
pub fn check_quic(path: &Conditions) -> Result<()> {
    let least_mtu = u32::from(QUIC_DATAGRAM_BYTES) + headers(path);
    if path.mtu < least_mtu {
        bail!(
            help = format!("use an MTU of {least_mtu} or more"),
            "an MTU of {} is too small for QUIC's datagrams of {QUIC_DATAGRAM_BYTES} bytes",
            path.mtu
        );
    }
    if congestion(path).is_none() {
        bail!(
            help = "use \"cubic\", \"reno\" or \"bbr\"",
            "our QUIC has no congestion control named {:?}",
            path.congestion
        );
    }
    if path.initial_windows().iter().any(|&window| window < LEAST_INITCWND) {
        bail!(
            help = format!("use {LEAST_INITCWND} or more"),
            "an initcwnd of 1 is too small for QUIC"
        );
    }
    if path.drop != DropMode::Packet {
        bail!(
            help = "use drop = \"packet\"",
            "the lab sends QUIC's datagrams one by one, so there are no bundles to drop"
        );
    }
    Ok(())
}

/// The window counts in QUIC's first datagrams, as TCP's does in its segments.
pub(super) fn initial_window_bytes(path: &Conditions, end: End) -> u64 {
    u64::from(path.initial_windows()[end as usize]) * u64::from(QUIC_DATAGRAM_BYTES)
}

pub(crate) fn settings(path: &Conditions, end: End, counters: &Arc<QuicCounters>) -> QuicSettings {
    QuicSettings {
        initial_window_bytes: Some(initial_window_bytes(path, end)),
        congestion: congestion(path).unwrap_or(QuicCongestion::Cubic),
        max_datagram_bytes: (path.mtu - headers(path)).try_into().ok(),
        // With offload, many datagrams would cross the link as one.
        segmentation_offload: false,
        counters: Some(counters.clone()),
    }
}

fn headers(path: &Conditions) -> u32 {
    path.ip.header_bytes() + UDP_HEADER_BYTES
}

fn congestion(path: &Conditions) -> Option<QuicCongestion> {
    match path.congestion.as_str() {
        "cubic" => Some(QuicCongestion::Cubic),
        "reno" => Some(QuicCongestion::NewReno),
        "bbr" => Some(QuicCongestion::Bbr),
        _ => None,
    }
}

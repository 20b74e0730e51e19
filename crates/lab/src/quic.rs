//! Translates the settings of an emulated network into QUIC settings. QUIC runs in user space, so
//! the kernel's initial window and congestion control do not apply to it.

use std::sync::Arc;

use keyshare_endpoint::{QUIC_DATAGRAM_BYTES, QuicCongestion, QuicCounters, QuicSettings};
use keyshare_netsim::{Conditions, DropMode, End};
use miette::{Result, bail};

const UDP_HEADER_BYTES: u32 = 8;
/// The smallest initial congestion window that QUIC allows, in datagrams (RFC 9002, section 7.2).
const MIN_INITCWND: u32 = 2;

/// Checks that QUIC supports the emulated network's MTU, congestion control and initial windows.
/// The network must also lose single packets, and not whole segmentation-offload bundles.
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
    if path.initial_windows().iter().any(|&window| window < MIN_INITCWND) {
        bail!(
            help = format!("use {MIN_INITCWND} or more"),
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

/// Returns the initial congestion window of the QUIC client or server (`end`), in bytes. The
/// emulated network's `initcwnd` setting counts 1,200-byte datagrams for QUIC, as it counts
/// segments for TCP.
pub(crate) fn initial_window_bytes(path: &Conditions, end: End) -> u64 {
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

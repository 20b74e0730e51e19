//! Counts QUIC's lost packets and probe timeouts, which the kernel can report only for TCP.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use quinn::{AsyncTimer, AsyncUdpSocket, Connection, Runtime, TokioRuntime};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Event, Metadata, Subscriber, span};

use crate::locked;

/// Loss counters that add up all the QUIC clients and servers whose settings share this object.
#[derive(Default)]
pub struct QuicCounters {
    losses: Mutex<Losses>,
    probe_timeouts: Arc<AtomicU64>,
}

/// The QUIC losses and timeouts that occurred between two calls of [`QuicCounters::take`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QuicCounts {
    /// The number of packets that a sender declared lost, not counting MTU probes. The losses of a
    /// client whose handshake never finished are missing, because quinn does not report them.
    pub lost_packets: u64,
    /// The number of probe timeouts (PTOs), in which a sender got no acknowledgement for so long
    /// that it sent a probe packet (RFC 9002, section 6.2).
    pub probe_timeouts: u64,
}

#[derive(Default)]
struct Losses {
    /// The open connections by ID, each with the number of its lost packets that were already
    /// reported.
    open: HashMap<usize, (Connection, u64)>,
    unreported_of_closed: u64,
}

/// A guard that includes a connection in the loss counters for as long as the guard lives.
pub(crate) struct Watch {
    counters: Arc<QuicCounters>,
    id: usize,
}

impl QuicCounters {
    /// Returns the losses and timeouts since the previous call, on both open and closed
    /// connections.
    pub fn take(&self) -> QuicCounts {
        let mut losses = locked(&self.losses);
        let of_open: u64 = losses.open.values_mut().map(unreported).sum();
        QuicCounts {
            lost_packets: of_open + std::mem::take(&mut losses.unreported_of_closed),
            probe_timeouts: self.probe_timeouts.swap(0, Relaxed),
        }
    }

    pub(super) fn watch(self: &Arc<Self>, connection: &Connection) -> Watch {
        let id = connection.stable_id();
        locked(&self.losses).open.insert(id, (connection.clone(), 0));
        Watch { counters: self.clone(), id }
    }

    /// Returns a quinn runtime that counts the probe timeouts of every QUIC endpoint that runs on
    /// it.
    pub(super) fn runtime(&self) -> Arc<dyn Runtime> {
        // A second dispatcher must exist. With only one, tracing asks just the first thread that
        // meets an event whether the event is enabled, so an uncounted connection could disable it
        // for all.
        static SECOND: LazyLock<Dispatch> = LazyLock::new(|| NoSubscriber::new().into());
        LazyLock::force(&SECOND);
        Arc::new(TracedRuntime(ProbeTimeouts(self.probe_timeouts.clone()).into()))
    }
}

fn unreported((connection, reported): &mut (Connection, u64)) -> u64 {
    let total = connection.stats().path.lost_packets;
    total - std::mem::replace(reported, total)
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut losses = locked(&self.counters.losses);
        if let Some(mut closed) = losses.open.remove(&self.id) {
            losses.unreported_of_closed += unreported(&mut closed);
        }
    }
}

/// A tracing subscriber that counts quinn's "PTO fired" events, because quinn has no statistic for
/// probe timeouts. All other events are disabled, so they cost almost nothing.
struct ProbeTimeouts(Arc<AtomicU64>);

impl Subscriber for ProbeTimeouts {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let has = |name| metadata.fields().field(name).is_some();
        metadata.is_event()
            && metadata.target().starts_with("quinn_proto")
            && ["in_flight", "count", "space"].into_iter().all(has)
    }

    fn event(&self, _: &Event<'_>) {
        self.0.fetch_add(1, Relaxed);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

/// A Tokio runtime for quinn that sends the trace events of quinn's tasks to the given dispatcher.
#[derive(Debug)]
struct TracedRuntime(Dispatch);

impl Runtime for TracedRuntime {
    fn spawn(&self, task: Pin<Box<dyn Future<Output = ()> + Send>>) {
        tokio::spawn(task.with_subscriber(self.0.clone()));
    }

    fn new_timer(&self, deadline: Instant) -> Pin<Box<dyn AsyncTimer>> {
        TokioRuntime.new_timer(deadline)
    }

    fn wrap_udp_socket(&self, socket: std::net::UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        TokioRuntime.wrap_udp_socket(socket)
    }
}

//! Counts what QUIC did about loss, which the kernel cannot see as it does for TCP.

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

/// Adds up the losses of every client and server whose settings hold it.
#[derive(Default)]
pub struct QuicCounters {
    losses: Mutex<Losses>,
    probe_timeouts: Arc<AtomicU64>,
}

/// What happened between two calls of [`QuicCounters::take`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QuicCounts {
    /// A sender declared this many packets lost, not counting its probes of the MTU. Those of a
    /// client whose handshake never finished are missing, since quinn does not tell them.
    pub lost_packets: u64,
    /// A sender heard nothing for so long that it sent a probe (RFC 9002, section 6.2).
    pub probe_timeouts: u64,
}

#[derive(Default)]
struct Losses {
    /// Each connection comes with the number of its losses that were reported already.
    open: HashMap<usize, (Connection, u64)>,
    unreported_of_closed: u64,
}

/// Keeps a connection among those that are counted, until it is dropped.
pub(crate) struct Watch {
    counters: Arc<QuicCounters>,
    id: usize,
}

impl QuicCounters {
    /// Gives the totals since the last call, for open connections too.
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

    /// An endpoint that runs on this has its probe timeouts counted.
    pub(super) fn runtime(&self) -> Arc<dyn Runtime> {
        // While there is only one dispatcher, tracing asks just the thread that first meets an
        // event whether it is wanted, and a connection that is not counted would say no for all.
        static SECOND: LazyLock<Dispatch> = LazyLock::new(|| NoSubscriber::new().into());
        LazyLock::force(&SECOND);
        Arc::new(Listening(ProbeTimeouts(self.probe_timeouts.clone()).into()))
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

/// quinn has no statistic for probe timeouts, so this listens for its trace event "PTO fired".
/// It turns down every other event once and for all, which leaves them next to free.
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

/// This is Tokio, with the trace events of quinn's own tasks going to one dispatcher.
#[derive(Debug)]
struct Listening(Dispatch);

impl Runtime for Listening {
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

//! What a connection goes through over any transport, once its handshake has ended.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{ALT_SVC, CONNECTION, HeaderValue};
use hyper::{Request, Response};
use tokio::time::sleep;

use super::activity::Activity;
use super::delivery::Delivery;
use super::handshake::Visitor;
use super::metrics::Failure;
use super::{Shared, routes};
use crate::Protocol;

/// The most that the headers of one request may take.
pub(super) const MAX_HEADER_BYTES: u32 = 32 * 1024;
/// The most requests at once on one connection of HTTP/2 or HTTP/3.
pub(super) const MAX_STREAMS: u32 = 100;
/// Time for what is already on the wire to arrive.
pub(super) const LINGER: Duration = Duration::from_secs(1);

/// What the requests of a connection share.
pub(super) struct Session {
    pub(super) server: Arc<Shared>,
    pub(super) visitor: Visitor,
    pub(super) activity: Activity,
}

/// Why a handshake gave no session, as a label for the metrics and as words for the log.
pub(super) struct Refusal(pub(super) Failure, pub(super) String);

impl Session {
    /// Logs and counts a handshake that took `time`.
    pub(super) fn begin(
        server: Arc<Shared>,
        visitor: Visitor,
        activity: Activity,
        time: Duration,
    ) -> Arc<Self> {
        server.metrics.handshake_finished(&visitor, time);
        tracing::info!(
            peer = %visitor.address,
            group = %visitor.negotiated.group,
            kind = %visitor.negotiated.handshake_kind,
            protocol = %visitor.protocol,
            ms = keyshare_basics::milliseconds(time),
            "handshake"
        );
        Arc::new(Self { server, visitor, activity })
    }

    pub(super) fn respond<B>(self: Arc<Self>, request: &Request<B>) -> Response<Delivery> {
        let mut response = routes::respond(request, &self.visitor, &self.server);
        self.activity.request_arrived(response.body().remaining());
        tracing::debug!(
            peer = %self.visitor.address,
            // JSON would pass on the control characters beyond ASCII.
            path = request.uri().path().escape_default().to_string(),
            status = response.status().as_u16(),
            "request"
        );
        let (protocol, headers) = (self.visitor.protocol, response.headers_mut());
        if self.server.stopping.is_cancelled() && protocol == Protocol::Http1 {
            headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        if let Some(alternative) = self.server.alt_svc.as_ref().filter(|_| !protocol.is_quic()) {
            headers.insert(ALT_SVC, alternative.clone());
        }
        response.map(|body| Delivery { body, session: self })
    }

    pub(super) async fn idle(&self) {
        self.activity.idle_for(self.server.limits.idle).await;
    }

    /// Ends when a connection that is winding down has been waited for long enough.
    pub(super) async fn given_up(&self) {
        loop {
            self.idle().await;
            let last_progress = self.activity.last_progress();
            if self.activity.owed_bytes() == 0 {
                sleep(self.activity.time_for_tail()).await;
            }
            sleep(LINGER).await;
            if self.activity.last_progress() == last_progress {
                return;
            }
        }
    }

    /// Logs and counts a connection that is closed before its client has taken its responses.
    pub(super) fn report_stall(&self) {
        self.server.metrics.connection_stalled();
        tracing::warn!(
            peer = %self.visitor.address,
            protocol = %self.visitor.protocol,
            "closed a connection whose client took no more of a response within --idle-timeout"
        );
    }

    /// Ends when the server is stopping, and no request of this client can be on its way.
    pub(super) async fn may_stop(&self) {
        self.server.stopping.cancelled().await;
        // HTTP/2 settles that with the client. The others would just turn such a request away.
        if self.visitor.protocol != Protocol::Http2 {
            sleep(LINGER).await;
            while self.activity.has_part_of_a_request() {
                sleep(LINGER).await;
            }
        }
    }
}

impl Refusal {
    pub(super) fn of(error: &std::io::Error) -> Self {
        Self(Failure::of(error), crate::explain::handshake_failure(error).to_string())
    }

    pub(super) fn timeout(patience: Duration) -> Self {
        Self(Failure::TIMEOUT, format!("it did not finish in {} s", patience.as_secs_f64()))
    }

    /// Logs and counts a handshake that failed after `time`.
    pub(super) fn report(self, server: &Shared, peer: SocketAddr, time: Duration) {
        let Self(cause, error) = self;
        server.metrics.handshake_failed(cause, time);
        tracing::warn!(%peer, cause = %cause.name(), error, "handshake failed");
    }
}

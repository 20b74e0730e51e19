//! The logging, idle timeout and shutdown logic that the server's TCP and QUIC connections share.

use std::sync::Arc;
use std::time::Duration;

use hyper::header::{ALT_SVC, CONNECTION, HeaderValue};
use hyper::{Request, Response};
use tokio::time::sleep;

use super::activity::Activity;
use super::delivery::Delivery;
use super::handshake::ClientInfo;
use super::{Shared, routes};
use crate::Protocol;

/// The most bytes that the headers of one request may take.
pub(super) const MAX_HEADER_BYTES: u32 = 32 * 1024;
/// The most concurrent requests that one HTTP/2 or HTTP/3 connection may have.
pub(super) const MAX_STREAMS: u32 = 100;
/// How long the server waits, before closing a connection, for data that is already in transit.
pub(super) const LINGER: Duration = Duration::from_secs(1);

/// The state of one established connection, which all the connection's requests share.
pub(super) struct Session {
    pub(super) server: Arc<Shared>,
    pub(super) client: ClientInfo,
    pub(super) activity: Activity,
}

impl Session {
    /// Starts the session of a client whose handshake took `time`, and logs and counts the
    /// handshake.
    pub(super) fn begin(
        server: Arc<Shared>,
        client: ClientInfo,
        activity: Activity,
        time: Duration,
    ) -> Arc<Self> {
        server.metrics.handshake_finished(&client, time);
        tracing::info!(
            peer = %client.address,
            group = %client.negotiated.group,
            kind = %client.negotiated.handshake_kind,
            protocol = %client.protocol,
            ms = keyshare_basics::milliseconds(time),
            "handshake"
        );
        Arc::new(Self { server, client, activity })
    }

    pub(super) fn respond<B>(self: Arc<Self>, request: &Request<B>) -> Response<Delivery> {
        let mut response = routes::respond(request, &self.client, &self.server);
        self.activity.request_arrived(response.body().remaining());
        tracing::debug!(
            peer = %self.client.address,
            // The path is escaped here, because the JSON log would pass on non-ASCII control
            // characters.
            path = request.uri().path().escape_default().to_string(),
            status = response.status().as_u16(),
            "request"
        );
        let (protocol, headers) = (self.client.protocol, response.headers_mut());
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

    /// Completes when a closing connection has made no progress for so long that the server should
    /// drop the connection.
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

    /// Logs and counts a connection that is closed before the client has taken all its responses.
    pub(super) fn report_stall(&self) {
        self.server.metrics.connection_stalled();
        tracing::warn!(
            peer = %self.client.address,
            protocol = %self.client.protocol,
            "closed a connection whose client took no more of a response within --idle-timeout"
        );
    }

    /// Completes when the server is shutting down and no request from this client can still be in
    /// transit.
    pub(super) async fn may_stop(&self) {
        self.server.stopping.cancelled().await;
        // HTTP/2's graceful shutdown handles requests in transit. HTTP/1.1 and HTTP/3 would reject
        // them, so the server waits.
        if self.client.protocol != Protocol::Http2 {
            sleep(LINGER).await;
            while self.activity.has_part_of_a_request() {
                sleep(LINGER).await;
            }
        }
    }
}

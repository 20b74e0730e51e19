//! One connection, from its accept to its end.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::server::TlsStream;

use super::activity::Activity;
use super::handshake::Visitor;
use super::metrics::Failure;
use super::{Shared, routes};
use crate::explain;
use crate::metered::Metered;

/// The most that the headers of one request may take.
const MAX_HEADER_BYTES: u32 = 32 * 1024;
/// The most requests at once on one HTTP/2 connection.
const MAX_STREAMS: u32 = 100;
/// Time for what is already on the wire to arrive.
const LINGER: Duration = Duration::from_secs(1);

/// What the requests of a connection share.
struct Session {
    server: Arc<Shared>,
    visitor: Visitor,
    activity: Activity,
}

pub(super) async fn serve(stream: TcpStream, peer: SocketAddr, server: Arc<Shared>) {
    // Each stage is boxed, so that a connection holds the memory of one only.
    let Some(http) = Box::pin(handshake(stream, peer, server)).await else { return };
    // Clients hang up without ceremony all the time.
    if let Err(error) = http.await {
        tracing::debug!(%peer, %error, "connection ended");
    }
}

type Http = Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>;

async fn handshake(stream: TcpStream, peer: SocketAddr, server: Arc<Shared>) -> Option<Http> {
    let (start, patience) = (Instant::now(), server.limits.handshake);
    let (cause, error) = match timeout(patience, server.acceptor.accept(stream, peer)).await {
        Ok(Ok((stream, visitor))) => {
            let (negotiated, time) = (&visitor.negotiated, start.elapsed());
            server.metrics.handshake_finished(stream.get_ref().1, time);
            tracing::info!(
                %peer,
                group = %negotiated.group,
                kind = %negotiated.handshake_kind,
                protocol = %visitor.protocol(),
                ms = keyshare_basics::milliseconds(time),
                "handshake"
            );
            let activity = Activity::new(stream.get_ref().0.meter.clone());
            return Some(http(stream, Arc::new(Session { server, visitor, activity })));
        }
        Ok(Err(error)) => (Failure::of(&error), explain::handshake_failure(&error).to_string()),
        Err(_) => (Failure::TIMEOUT, format!("it did not finish in {patience:?}")),
    };
    server.metrics.handshake_failed(cause, start.elapsed());
    tracing::warn!(%peer, cause = %cause.name(), error, "handshake failed");
    None
}

fn http(mut stream: TlsStream<Metered>, session: Arc<Session>) -> Http {
    Box::pin(async move {
        let io = TokioIo::new(&mut stream);
        let answering = session.clone();
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(answering.respond(&request)))
        });
        let ending = if session.visitor.speaks_http_2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            builder.max_header_list_size(MAX_HEADER_BYTES).max_concurrent_streams(MAX_STREAMS);
            let connection = Box::pin(builder.serve_connection(io, service));
            session.drive(connection, http2::Connection::graceful_shutdown).await
        } else {
            let mut builder = http1::Builder::new();
            builder.header_read_timeout(None).max_header_size(MAX_HEADER_BYTES as usize);
            let connection = Box::pin(builder.serve_connection(io, service));
            session.drive(connection, http1::Connection::graceful_shutdown).await
        };
        let Some(ending) = ending else { return Ok(()) };
        let (Metered { stream: socket, .. }, tls) = stream.get_mut();
        if !tls.process_new_packets().is_ok_and(|state| state.peer_has_closed()) {
            let quiet = if session.visitor.speaks_http_2 { 5 * LINGER } else { LINGER };
            drop(timeout(session.server.limits.idle, discard_input(socket, quiet)).await);
        }
        ending
    })
}

/// Input to a closed socket resets the connection, which loses what the client has yet to read.
/// An HTTP/2 client sends some for as long as it reads.
async fn discard_input(socket: &mut TcpStream, quiet: Duration) {
    let mut buffer = vec![0; 1024];
    while let Ok(Ok(1..)) = timeout(quiet, socket.read(&mut buffer)).await {}
}

impl Session {
    fn respond(
        self: &Arc<Self>,
        request: &Request<Incoming>,
    ) -> Response<BoxBody<Bytes, Infallible>> {
        self.activity.request_arrived();
        let mut response = routes::respond(request, &self.visitor, &self.server);
        tracing::debug!(
            peer = %self.visitor.address,
            // JSON would pass on the control characters beyond ASCII.
            path = request.uri().path().escape_default().to_string(),
            status = response.status().as_u16(),
            "request"
        );
        if self.server.stopping.is_cancelled() && !self.visitor.speaks_http_2 {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        let session = self.clone();
        response.map(|body| {
            let taken = move |frame| {
                session.activity.progressed();
                frame
            };
            body.map_frame(taken).boxed()
        })
    }

    /// Runs `connection` to its end, or gives `None` if it idles. `wind_down` makes it take no
    /// more requests.
    async fn drive<C: Future<Output = hyper::Result<()>>>(
        &self,
        mut connection: Pin<Box<C>>,
        wind_down: fn(Pin<&mut C>),
    ) -> Option<hyper::Result<()>> {
        let idle = || self.activity.idle_for(self.server.limits.idle);
        tokio::select! {
            ended = &mut connection => return Some(ended),
            () = idle() => {}
            () = self.may_stop() => {}
        }
        wind_down(connection.as_mut());
        tokio::select! {
            ended = connection => Some(ended),
            () = async { idle().await; sleep(LINGER).await } => None,
        }
    }

    /// Ends when the server is stopping, and no request of this client can be on its way.
    async fn may_stop(&self) {
        self.server.stopping.cancelled().await;
        // HTTP/2 settles that with the client. HTTP/1.1 would just hang up between requests.
        if !self.visitor.speaks_http_2 {
            sleep(LINGER).await;
            while self.activity.has_part_of_a_request() {
                sleep(LINGER).await;
            }
        }
    }
}

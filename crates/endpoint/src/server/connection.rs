//! Serves one TCP connection: the TLS handshake, the HTTP/1.1 or HTTP/2 requests, and the close.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::server::TlsStream;

use super::activity::Activity;
use super::delivery::Delivery;
use super::refusal::Refusal;
use super::session::{LINGER, MAX_HEADER_BYTES, MAX_STREAMS, Session};
use super::{Shared, routes};
use crate::metered::Metered;
use crate::{Protocol, windows};

pub(super) async fn serve(stream: TcpStream, peer: SocketAddr, server: Arc<Shared>) {
    // The handshake and HTTP futures are boxed, so that a connection holds memory for only one at a
    // time.
    let Some(http) = Box::pin(handshake(stream, peer, server)).await else { return };
    // Clients often disconnect abruptly, so this is logged only at debug level.
    if let Err(error) = http.await {
        tracing::debug!(%peer, %error, "connection ended");
    }
}

type Http = Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>;

async fn handshake(stream: TcpStream, peer: SocketAddr, server: Arc<Shared>) -> Option<Http> {
    let (start, time_limit) = (Instant::now(), server.limits.handshake);
    let refusal = match timeout(time_limit, server.acceptor().accept(stream, peer)).await {
        Ok(Ok((stream, client))) => {
            let activity = Activity::new(stream.get_ref().0.meter.clone());
            return Some(http(stream, Session::begin(server, client, activity, start.elapsed())));
        }
        Ok(Err(error)) => Refusal::of(&error),
        Err(_) => Refusal::timeout(time_limit),
    };
    refusal.report(&server, peer, start.elapsed());
    None
}

fn http(mut stream: TlsStream<Metered>, session: Arc<Session>) -> Http {
    Box::pin(async move {
        let io = TokioIo::new(&mut stream);
        let answering = session.clone();
        let service = service_fn(move |request| answering.clone().answer(request));
        let speaks_http_2 = session.client.protocol == Protocol::Http2;
        let ending = if speaks_http_2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            builder.max_header_list_size(MAX_HEADER_BYTES).max_concurrent_streams(MAX_STREAMS);
            if session.server.uploads {
                builder.initial_stream_window_size(windows::STREAM_BYTES);
                builder.initial_connection_window_size(windows::CONNECTION_BYTES);
            }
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
            let quiet = if speaks_http_2 { 5 * LINGER } else { LINGER };
            let longest = session.server.limits.idle + session.activity.time_for_tail();
            drop(timeout(longest, discard_input(socket, quiet)).await);
        }
        ending
    })
}

/// Reads and discards input until the client closes or has been silent for `quiet`. Input to a
/// closed socket would cause a TCP reset, which destroys response data that the client has not yet
/// read. An HTTP/2 client keeps sending frames for as long as it reads.
async fn discard_input(socket: &mut TcpStream, quiet: Duration) {
    let mut buffer = vec![0; 1024];
    while let Ok(Ok(1..)) = timeout(quiet, socket.read(&mut buffer)).await {}
}

impl Session {
    async fn answer(
        self: Arc<Self>,
        mut request: Request<Incoming>,
    ) -> hyper::Result<Response<Delivery>> {
        if routes::is_upload(&request, &self.server) {
            while request.frame().await.transpose()?.is_some() {
                self.activity.progressed();
            }
        }
        Ok(self.respond(&request))
    }

    /// Runs hyper's `connection` and returns the result, or returns `None` if the server gave up
    /// waiting for the client. On idleness or shutdown, `wind_down` is called to stop new requests.
    async fn drive<C: Future<Output = hyper::Result<()>>>(
        &self,
        mut connection: Pin<Box<C>>,
        wind_down: fn(Pin<&mut C>),
    ) -> Option<hyper::Result<()>> {
        let owes_response = || self.activity.owed_bytes() > 0;
        let has_stalled = tokio::select! {
            ended = &mut connection => return Some(ended),
            () = self.idle() => owes_response(),
            () = self.may_stop() => false,
        };
        self.activity.leave_rest_to_kernel();
        wind_down(connection.as_mut());
        let ending = tokio::select! {
            ended = &mut connection => Some(ended),
            () = self.given_up() => None,
        };
        if has_stalled || (ending.is_none() && owes_response()) {
            self.report_stall();
        }
        ending
    }
}

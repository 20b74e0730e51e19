//! Serves the HTTP/3 requests of one QUIC connection.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::FutureExt;
use h3::error::{Code, StreamError};
use hyper::body::{Buf, Bytes};
use hyper::header::{DATE, HeaderValue};
use hyper::{Request, Response};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::byte_limit::ByteLimited;
use super::routes;
use super::session::{LINGER, MAX_HEADER_BYTES, Session};
use crate::quic;

type Transport = ByteLimited<h3_quinn::Connection>;
type Http = h3::server::Connection<Transport, Bytes>;
type Arrival = h3::server::RequestResolver<Transport, Bytes>;
type Stream = h3::server::RequestStream<ByteLimited<h3_quinn::BidiStream<Bytes>>, Bytes>;

/// The most streams that a client may end without sending a request before the server closes the
/// connection. h3 keeps state for each such stream until the connection ends.
const MAX_STREAMS_WITHOUT_REQUEST: u32 = 1000;

pub(super) async fn serve(connection: &quinn::Connection, session: Arc<Session>) {
    // The limit is twice the header limit, because compressed headers can be longer than plain
    // headers, and headers that are slightly too large should get status 431.
    let byte_limit =
        if session.server.uploads { u64::MAX } else { 2 * u64::from(MAX_HEADER_BYTES) };
    let transport = ByteLimited::new(connection, byte_limit);
    let mut builder = h3::server::builder();
    // GREASE frames have a random length, which would make the byte counts vary between
    // connections.
    builder.send_grease(false).max_field_section_size(MAX_HEADER_BYTES.into());
    let mut started = timeout(session.server.limits.idle, builder.build(transport)).await;
    if let Ok(Ok(http)) = &mut started {
        tokio::select! {
            biased;
            // Clients often disconnect abruptly, so this is logged only at debug level.
            error = connection.closed() => {
                let error = error.to_string().escape_default().to_string();
                tracing::debug!(peer = %session.client.address, error, "connection ended");
            }
            () = session.server.cutting_off.cancelled() => {}
            () = answer_all(http, connection, &session) => {}
            never = note_progress(connection, &session) => match never {},
        }
    }
    quic::close(connection);
}

async fn answer_all(http: &mut Http, connection: &quinn::Connection, session: &Arc<Session>) {
    let mut answers = JoinSet::new();
    let take_requests = async {
        let mut streams_without_request = 0;
        while streams_without_request < MAX_STREAMS_WITHOUT_REQUEST
            && let Ok(Some(arrival)) = http.accept().await
        {
            while let Some(had_request) = answers.try_join_next() {
                streams_without_request += u32::from(matches!(had_request, Ok(false)));
            }
            answers.spawn(receive(arrival, session.clone()));
        }
    };
    tokio::select! {
        biased;
        () = take_requests => {}
        // A stalled client gets no GOAWAY, because sending it would count as progress and restart
        // the idle timeout.
        () = session.idle() => if session.activity.owed_bytes() > 0 {
            return session.report_stall();
        },
        () = session.may_stop() => {}
    }
    let wind_down = async {
        // A GOAWAY names the first request that will not be served, which follows the last accepted
        // request.
        drop(http.shutdown(1).await);
        while answers.join_next().await.is_some() {}
        all_sent(connection).await;
        // The close is delayed because a client may discard unread data when the close arrives.
        drop(timeout(session.activity.time_for_tail(), session.server.stopping.cancelled()).await);
    };
    tokio::select! {
        () = wind_down => {}
        () = session.given_up() => {}
    }
    if session.activity.owed_bytes() > 0 && connection.close_reason().is_none() {
        session.report_stall();
    }
}

/// Reads and answers the request on one stream, and returns whether the stream carried a request.
/// Errors are ignored, because a client may cancel a request at any time.
async fn receive(arrival: Arrival, session: Arc<Session>) -> bool {
    let Ok((request, stream)) = arrival.resolve_request().await else { return false };
    drop(answer(request, stream, session).await);
    true
}

async fn answer(
    request: Request<()>,
    mut stream: Stream,
    session: Arc<Session>,
) -> Result<(), StreamError> {
    if routes::is_upload(&request, &session.server) {
        while stream.recv_data().await?.is_some() {
            session.activity.progressed();
        }
    } else if request.method().is_safe() {
        // Unless the end of the request is read, quinn asks the client to stop sending it.
        drop(stream.recv_data().now_or_never());
    } else {
        stream.stop_sending(Code::H3_NO_ERROR);
    }
    let (mut head, body) = session.respond(&request).into_parts();
    // hyper adds a Date header for HTTP/1.1 and HTTP/2, but h3 does not.
    let date = httpdate::fmt_http_date(std::time::SystemTime::now());
    head.headers.extend(HeaderValue::try_from(date).map(|date| (DATE, date)));
    stream.send_response(Response::from_parts(head, ())).await?;
    for mut chunk in body {
        stream.send_data(chunk.bytes()).await?;
        chunk.advance(chunk.remaining());
    }
    stream.finish().await
}

/// Reports progress to the idle timer whenever quinn has sent more stream data. quinn buffers
/// megabytes of a response at once, so writes alone do not show that a slow client is still
/// reading.
async fn note_progress(connection: &quinn::Connection, session: &Session) -> Infallible {
    let mut sent = frames_sent(connection);
    loop {
        sleep(session.server.limits.idle / 8).await;
        if std::mem::replace(&mut sent, frames_sent(connection)) < sent {
            session.activity.progressed();
        }
    }
}

/// Waits until the responses have probably been delivered: no stream data has been sent for long
/// enough to allow several retransmissions. Closing discards undelivered data, and h3 does not
/// report when all data has been acknowledged.
async fn all_sent(connection: &quinn::Connection) {
    loop {
        let before = frames_sent(connection);
        sleep(LINGER + 8 * connection.rtt()).await;
        if frames_sent(connection) == before {
            return;
        }
    }
}

fn frames_sent(connection: &quinn::Connection) -> u64 {
    connection.stats().frame_tx.stream
}

//! What the server answers.

use std::convert::Infallible;

use futures_util::stream;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use maud::{DOCTYPE, html};

use crate::Negotiated;

/// The largest N of `/bytes/N`.
pub const MAX_BODY_BYTES: u64 = 1 << 30;

type Body = BoxBody<Bytes, Infallible>;

const PLAIN: &str = "text/plain; charset=utf-8";

pub(super) fn respond<B>(request: &Request<B>, negotiated: &Negotiated) -> Response<Body> {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        let mut response = text(StatusCode::METHOD_NOT_ALLOWED, PLAIN, "use GET or HEAD\n");
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
        return response;
    }
    let path = request.uri().path();
    match (path, path.strip_prefix("/bytes/").map(str::parse)) {
        ("/", _) => text(StatusCode::OK, "text/html; charset=utf-8", page(negotiated)),
        ("/connection.json", _) => {
            text(StatusCode::OK, "application/json", format!("{}\n", serde_json::json!(negotiated)))
        }
        ("/healthz", _) => text(StatusCode::OK, PLAIN, "ok\n"),
        (_, Some(Ok(count @ 0..=MAX_BODY_BYTES))) => zeros(count),
        (_, Some(_)) => {
            let message = format!("N in /bytes/N must be a number from 0 to {MAX_BODY_BYTES}\n");
            text(StatusCode::BAD_REQUEST, PLAIN, message)
        }
        _ => text(StatusCode::NOT_FOUND, PLAIN, "try /, /connection.json, /bytes/N or /healthz\n"),
    }
}

fn text(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response<Body> {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    // The answers describe one connection.
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// A stream of `count` bytes that takes no memory.
fn zeros(count: u64) -> Response<Body> {
    static CHUNK: [u8; 64 * 1024] = [0; 64 * 1024];
    let chunks = (0..count).step_by(CHUNK.len()).map(move |sent| {
        let length = CHUNK.len().min((count - sent) as usize);
        Ok(Frame::data(Bytes::from_static(&CHUNK[..length])))
    });
    let mut response = Response::new(StreamBody::new(stream::iter(chunks)).boxed());
    response.headers_mut().insert(CONTENT_LENGTH, count.into());
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
    response
}

fn page(negotiated: &Negotiated) -> String {
    let verdict = if negotiated.post_quantum { "post-quantum" } else { "classical" };
    html! {
        (DOCTYPE)
        html lang="en" {
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta name="color-scheme" content="light dark";
            title { "Keyshare" }
            style {
                "body { font: 1rem/1.5 system-ui; max-width: 40rem; margin: 2rem auto; padding: 0 1rem }"
                "h1 { font-size: 1.6rem } dt { font-weight: 600 } dd { margin: 0 0 .5rem }"
            }
            h1 { "Your key exchange is " (verdict) }
            dl {
                dt { "Group" } dd { (negotiated.group) }
                dt { "Cipher suite" } dd { (negotiated.cipher_suite) }
                dt { "Handshake" } dd { (negotiated.handshake_kind) }
            }
            p { a href="/connection.json" { "The same as JSON" } }
        }
    }
    .into_string()
}

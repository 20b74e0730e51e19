//! Maps each request to the server's response: the status page, `/bytes/N`, `/metrics` and so on.

use std::net::IpAddr;

use hyper::body::Bytes;
use hyper::header::{ACCEPT, ALLOW, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use serde_json::json;

use super::handshake::ClientInfo;
use super::metrics::Format;
use super::{Shared, page};
use crate::body::Body;

const PLAIN: &str = "text/plain; charset=utf-8";

pub(super) fn respond<B>(
    request: &Request<B>,
    client: &ClientInfo,
    server: &Shared,
) -> Response<Body> {
    match *request.method() {
        Method::GET => get(request, client, server),
        Method::HEAD => get(request, client, server).map(|_| Body::default()),
        _ if is_upload(request, server) => get(request, client, server),
        _ => {
            let mut response = text(StatusCode::METHOD_NOT_ALLOWED, PLAIN, "use GET or HEAD\n");
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
            response
        }
    }
}

/// Returns whether the request is an upload, whose body the server reads in full before responding.
pub(super) fn is_upload<B>(request: &Request<B>, server: &Shared) -> bool {
    server.uploads
        && request.method() == Method::POST
        && request.uri().path().starts_with("/bytes/")
}

fn get<B>(request: &Request<B>, client: &ClientInfo, server: &Shared) -> Response<Body> {
    let (path, most) = (request.uri().path(), server.limits.body_bytes);
    match (path, path.strip_prefix("/bytes/").map(str::parse)) {
        ("/", _) => text(StatusCode::OK, "text/html; charset=utf-8", page::render(client)),
        ("/connection.json", _) => text(StatusCode::OK, "application/json", description(client)),
        ("/healthz", _) => text(StatusCode::OK, PLAIN, "ok\n"),
        ("/metrics", _) if may_see_metrics(client.address.ip(), server.public_metrics) => {
            let accepted = request.headers().get_all(ACCEPT).iter().flat_map(HeaderValue::to_str);
            let format = Format::accepted(accepted.flat_map(|ranges| ranges.split(',')));
            text(StatusCode::OK, format.media_type(), server.metrics.text(format))
        }
        ("/metrics", _) => {
            let message =
                "/metrics is for loopback clients, unless the server has --public-metrics\n";
            text(StatusCode::FORBIDDEN, PLAIN, message)
        }
        (_, Some(Ok(count))) if count <= most => {
            content("application/octet-stream", Body::zeros(count))
        }
        (_, Some(_)) => {
            let message = format!("N in /bytes/N must be a number from 0 to {most}\n");
            text(StatusCode::BAD_REQUEST, PLAIN, message)
        }
        _ => {
            let message = "try /, /connection.json, /bytes/N, /healthz or /metrics\n";
            text(StatusCode::NOT_FOUND, PLAIN, message)
        }
    }
}

fn description(client: &ClientInfo) -> String {
    let mut object = json!(client.negotiated);
    object["protocol"] = client.protocol.to_string().into();
    object["client_certificate"] = client.has_certificate.into();
    object["chain_bytes"] = client.chain_bytes.into();
    object["flight_bytes"] = json!(client.flights);
    format!("{object}\n")
}

/// Returns whether a client may read `/metrics`. The address is unmapped first, because on a
/// dual-stack listener an IPv4 client has an address like `::ffff:127.0.0.1`.
fn may_see_metrics(client: IpAddr, are_public: bool) -> bool {
    are_public || client.to_canonical().is_loopback()
}

fn text(status: StatusCode, media_type: &'static str, text: impl Into<Bytes>) -> Response<Body> {
    let mut response = content(media_type, Body::once(text.into()));
    *response.status_mut() = status;
    // Responses must not be cached, because they describe a single connection.
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

fn content(media_type: &'static str, body: Body) -> Response<Body> {
    let length = body.remaining();
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

#[cfg(test)]
mod tests {
    #[test]
    fn metrics_are_for_loopback_unless_made_public() {
        for (client, is_loopback) in [
            ("127.0.0.2", true),
            ("::1", true),
            ("::ffff:127.0.0.1", true),
            ("192.0.2.1", false),
            ("::ffff:192.0.2.1", false),
            ("fe80::1", false),
        ] {
            assert_eq!(super::may_see_metrics(client.parse().unwrap(), false), is_loopback);
            assert!(super::may_see_metrics(client.parse().unwrap(), true));
        }
    }
}

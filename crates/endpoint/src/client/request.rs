//! Builds requests and times responses, in the same way for every version of HTTP.

use std::io::Write;
use std::time::{Duration, Instant};

use hyper::header::{CONTENT_LENGTH, HOST, USER_AGENT};
use hyper::{HeaderMap, Request, StatusCode};
use keyshare_basics::milliseconds;
use miette::{IntoDiagnostic, Result, miette};

use super::{Target, Transfer};
use crate::Protocol;
use crate::body::Body;

/// The most bytes of response headers that the client accepts, since headers are held in memory.
pub(super) const MAX_HEADER_BYTES: u32 = 256 * 1024;

/// Builds a GET request for `target`, or a POST of `upload_bytes` zeros if that number is not 0.
pub(super) fn to(target: &Target, protocol: Protocol, upload_bytes: u64) -> Result<Request<Body>> {
    let (host, path) = (target.host_header(), target.path_and_query());
    let mut request = match protocol {
        Protocol::Http1 => Request::get(path).header(HOST, host),
        Protocol::Http2 | Protocol::Http3 => Request::get(format!("https://{host}{path}")),
    };
    request = request.header(USER_AGENT, "keyshare");
    if upload_bytes > 0 {
        request = request.method("POST").header(CONTENT_LENGTH, upload_bytes);
    }
    request.body(Body::zeros(upload_bytes)).into_diagnostic()
}

/// Returns a response's Content-Length, or `None` if the header is missing or invalid.
pub(super) fn stated_length(headers: &HeaderMap) -> Option<u64> {
    headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// Records the status, size and arrival times of a response, and writes the body to a sink.
pub(super) struct Reception<'a, W: ?Sized> {
    /// The longest time that the client waits for each part of the response.
    pub(super) time_limit: Duration,
    start: Instant,
    sink: &'a mut W,
    transfer: Transfer,
}

impl<'a, W: Write + ?Sized> Reception<'a, W> {
    pub(super) fn new(start: Instant, time_limit: Duration, sink: &'a mut W) -> Self {
        Self { time_limit, start, sink, transfer: Transfer::default() }
    }

    pub(super) fn headers_arrived(&mut self, status: StatusCode) {
        self.transfer.status = status.as_u16();
        self.transfer.headers_ms = milliseconds(self.start.elapsed());
        self.transfer.ttlb_ms = self.transfer.headers_ms;
    }

    pub(super) fn data_arrived(&mut self, data: &[u8]) -> Result<()> {
        self.transfer.ttlb_ms = milliseconds(self.start.elapsed());
        self.transfer.body_bytes += data.len() as u64;
        let saved = self.sink.write_all(data).and_then(|()| self.sink.flush());
        saved.map_err(|error| {
            miette!(help = "free some space, or save it elsewhere", "cannot save the body: {error}")
        })
    }

    pub(super) fn body_bytes(&self) -> u64 {
        self.transfer.body_bytes
    }

    pub(super) fn finish(self, [bytes_sent, bytes_received]: [u64; 2]) -> Transfer {
        Transfer { bytes_sent, bytes_received, ..self.transfer }
    }
}

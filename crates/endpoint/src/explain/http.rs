//! Explains why an HTTP/1.1 or HTTP/2 request failed.

use std::error::Error;
use std::{fmt, io, iter};

use keyshare_basics::printable;
use miette::{Diagnostic, Report, miette};

use super::{refusal, tls_error};
use crate::Protocol;

/// The error that the server does not speak the version of HTTP that the client offered. No request
/// was sent.
#[derive(Debug)]
pub struct ProtocolRefused(pub Protocol);

impl fmt::Display for ProtocolRefused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server does not speak {}", self.0)
    }
}

impl Error for ProtocolRefused {}

impl Diagnostic for ProtocolRefused {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(format!("enable {} on the server, or ask for another protocol", self.0)))
    }
}

/// Explains a request error that occurred before the response headers were complete.
pub(crate) fn request_failure(error: &hyper::Error, protocol: Protocol) -> Report {
    if let Some(tls) = io_error_in(error).and_then(tls_error) {
        return refusal(tls);
    }
    let check = match protocol {
        Protocol::Http1 => "see the server's log; if it speaks only HTTP/2, `get` needs --http2",
        _ => "see the server's log",
    };
    let (cause, help) = if error.is_parse_too_large() {
        ("the answer has too many headers, or too long ones".into(), "make the server send fewer")
    } else if error.is_parse() {
        (format!("the answer is not valid {protocol} ({error})"), check)
    } else if is_hang_up(error) {
        ("the server closed the connection before it had answered".into(), check)
    } else {
        (cause_of(error), check)
    };
    miette!(help = help, "the request failed: {cause}")
}

/// Explains an error that occurred after `received` bytes of a response body. `stated` is the
/// response's Content-Length, if the response had that header.
pub(crate) fn body_failure(error: &hyper::Error, received: u64, stated: Option<u64>) -> Report {
    if let Some(tls) = io_error_in(error).and_then(tls_error) {
        return refusal(tls);
    }
    let how = match (is_hang_up(error), stated) {
        (true, Some(_)) => "the connection ended".into(),
        (true, None) => "the connection ended with no sign that the body was whole".into(),
        (false, _) => cause_of(error),
    };
    let of_stated = stated.map(|stated| format!(" of the stated {stated}")).unwrap_or_default();
    miette!(
        help = "the server, or a proxy on the way, broke off; try again, and see their logs",
        "the request failed: the body was cut short after {received}{of_stated} bytes: {how}"
    )
}

fn is_hang_up(error: &hyper::Error) -> bool {
    use io::ErrorKind::*;
    let kind = io_error_in(error).map(io::Error::kind);
    error.is_incomplete_message()
        || matches!(kind, Some(UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe))
}

fn cause_of(error: &hyper::Error) -> String {
    // h2's message is not used, because it shows the server's text as a Rust byte string literal.
    let http_2 = causes(error).find_map(|cause| cause.downcast_ref::<h2::Error>());
    match http_2.and_then(|error| Some((error.is_remote(), error.reason()?))) {
        Some((true, reason)) => {
            format!("the server ended it with HTTP/2 code {} ({reason})", u32::from(reason))
        }
        Some((false, reason)) => format!("the answer is not valid HTTP/2 ({reason})"),
        None => printable(&causes(error).last().unwrap_or(error).to_string()),
    }
}

fn io_error_in(error: &hyper::Error) -> Option<&io::Error> {
    causes(error).find_map(|cause| {
        cause.downcast_ref().or_else(|| cause.downcast_ref::<h2::Error>()?.get_io())
    })
}

fn causes(error: &hyper::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    iter::successors(error.source(), |&cause| cause.source())
}

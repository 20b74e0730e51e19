//! The flow-control window sizes for HTTP/2 and QUIC. The sizes are close to Chromium's, so that
//! flow control limits a transfer no sooner than it would in a browser.

pub(crate) const STREAM_BYTES: u32 = 6 << 20;
pub(crate) const CONNECTION_BYTES: u32 = 15 << 20;

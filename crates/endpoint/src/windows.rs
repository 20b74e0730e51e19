//! The flow-control windows of HTTP/2 and QUIC. They are about Chromium's, so that they limit a
//! transfer no sooner than a browser's would.

pub(crate) const STREAM_BYTES: u32 = 6 << 20;
pub(crate) const CONNECTION_BYTES: u32 = 15 << 20;

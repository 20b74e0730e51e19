//! A response body that reports progress to the idle timer as the transport consumes each byte.
//!
//! Counting the chunks that hyper polls would overstate progress, because HTTP/2 queues several
//! chunks for each of up to 100 streams.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use hyper::body::{Buf, Bytes, Frame};

use super::session::Session;
use crate::body::Body;

pub(super) struct Delivery {
    pub(super) body: Body,
    pub(super) session: Arc<Session>,
}

/// A piece of a response body. When the HTTP library consumes bytes from this buffer, the idle
/// timer counts them as read by the client.
pub(super) struct Chunk {
    bytes: Bytes,
    session: Arc<Session>,
}

impl Iterator for Delivery {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        self.body.next().map(|bytes| Chunk { bytes, session: self.session.clone() })
    }
}

impl hyper::body::Body for Delivery {
    type Data = Chunk;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Chunk>, Infallible>>> {
        Poll::Ready(self.next().map(|chunk| Ok(Frame::data(chunk))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.remaining() == 0
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        self.session.activity.response_abandoned(self.body.remaining());
    }
}

impl Chunk {
    pub(super) fn bytes(&self) -> Bytes {
        self.bytes.clone()
    }
}

impl Buf for Chunk {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        if count > 0 {
            self.bytes.advance(count);
            self.session.activity.response_taken(count as u64);
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.session.activity.response_abandoned(self.bytes.len() as u64);
    }
}

//! The HTTP body that the server sends in a response, or that the client sends in an upload.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use hyper::body::{Bytes, Frame};

/// An HTTP body that repeats one chunk up to a given length, so that a large body needs no memory.
#[derive(Default)]
pub(crate) struct Body {
    chunk: Bytes,
    remaining: u64,
}

impl Body {
    pub(crate) fn once(chunk: Bytes) -> Self {
        Self { remaining: chunk.len() as u64, chunk }
    }

    pub(crate) fn zeros(count: u64) -> Self {
        static ZEROS: [u8; 64 * 1024] = [0; 64 * 1024];
        Self { chunk: Bytes::from_static(&ZEROS), remaining: count }
    }

    pub(crate) fn remaining(&self) -> u64 {
        self.remaining
    }
}

impl Iterator for Body {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let length = self.remaining.min(self.chunk.len() as u64);
        self.remaining -= length;
        (length > 0).then(|| self.chunk.slice(..length as usize))
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.next().map(|chunk| Ok(Frame::data(chunk))))
    }

    fn is_end_stream(&self) -> bool {
        self.remaining == 0
    }
}

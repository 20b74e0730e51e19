//! Limits the bytes that a client may send on each QUIC stream, and closes a connection that
//! exceeds the limit.
//!
//! h3 buffers a frame in full, whatever length the frame claims, and checks the size of headers
//! only afterwards. Flow control does not bound that buffer, because each read grants more credit.

use std::io;
use std::task::{Context, Poll, ready};

use h3::error::Code;
use h3::quic::{
    Connection, ConnectionErrorIncoming, OpenStreams, RecvStream, SendStream, StreamErrorIncoming,
    StreamId, WriteBuf,
};
use hyper::body::{Buf, Bytes};

use crate::quic;

type Polled<T, E = StreamErrorIncoming> = Poll<Result<T, E>>;

/// A wrapper around an h3 stream or connection that limits the bytes received on each stream. For a
/// stream, `bytes` is the remaining allowance. For a connection, `bytes` is each new stream's
/// allowance.
pub(super) struct ByteLimited<T> {
    inner: T,
    bytes: u64,
    connection: quinn::Connection,
}

impl ByteLimited<h3_quinn::Connection> {
    pub(super) fn new(connection: &quinn::Connection, bytes: u64) -> Self {
        let inner = h3_quinn::Connection::new(connection.clone());
        Self { inner, bytes, connection: connection.clone() }
    }
}

impl<T> ByteLimited<T> {
    fn wrap<U>(&self, inner: U) -> ByteLimited<U> {
        ByteLimited { inner, bytes: self.bytes, connection: self.connection.clone() }
    }
}

impl<T: Connection<Bytes>> Connection<Bytes> for ByteLimited<T> {
    type RecvStream = ByteLimited<T::RecvStream>;
    type OpenStreams = ByteLimited<T::OpenStreams>;

    fn poll_accept_recv(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Polled<Self::RecvStream, ConnectionErrorIncoming> {
        self.inner.poll_accept_recv(cx).map_ok(|stream| self.wrap(stream))
    }

    fn poll_accept_bidi(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Polled<Self::BidiStream, ConnectionErrorIncoming> {
        self.inner.poll_accept_bidi(cx).map_ok(|stream| self.wrap(stream))
    }

    fn opener(&self) -> Self::OpenStreams {
        self.wrap(self.inner.opener())
    }
}

impl<T: OpenStreams<Bytes>> OpenStreams<Bytes> for ByteLimited<T> {
    type BidiStream = ByteLimited<T::BidiStream>;
    type SendStream = T::SendStream;

    fn poll_open_bidi(&mut self, cx: &mut Context<'_>) -> Polled<Self::BidiStream> {
        self.inner.poll_open_bidi(cx).map_ok(|stream| self.wrap(stream))
    }

    fn poll_open_send(&mut self, cx: &mut Context<'_>) -> Polled<Self::SendStream> {
        self.inner.poll_open_send(cx)
    }

    fn close(&mut self, code: Code, reason: &[u8]) {
        self.inner.close(code, reason);
    }
}

impl<T: RecvStream> RecvStream for ByteLimited<T> {
    type Buf = T::Buf;

    fn poll_data(&mut self, cx: &mut Context<'_>) -> Polled<Option<Self::Buf>> {
        let data = ready!(self.inner.poll_data(cx))?;
        let length = data.as_ref().map_or(0, Buf::remaining);
        let Some(left) = self.bytes.checked_sub(length as u64) else {
            quic::close_with(&self.connection, Code::H3_EXCESSIVE_LOAD);
            let excess = io::Error::other("the client sent too much on one stream");
            return Poll::Ready(Err(StreamErrorIncoming::Unknown(excess.into())));
        };
        self.bytes = left;
        Poll::Ready(Ok(data))
    }

    fn stop_sending(&mut self, code: u64) {
        self.inner.stop_sending(code);
    }

    fn recv_id(&self) -> StreamId {
        self.inner.recv_id()
    }
}

impl<T: SendStream<Bytes>> SendStream<Bytes> for ByteLimited<T> {
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Polled<()> {
        self.inner.poll_ready(cx)
    }

    fn send_data<D: Into<WriteBuf<Bytes>>>(&mut self, data: D) -> Result<(), StreamErrorIncoming> {
        self.inner.send_data(data)
    }

    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Polled<()> {
        self.inner.poll_finish(cx)
    }

    fn reset(&mut self, code: u64) {
        self.inner.reset(code);
    }

    fn send_id(&self) -> StreamId {
        self.inner.send_id()
    }
}

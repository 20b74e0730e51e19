//! Bounds what a client can send on each QUIC stream, and closes a connection that goes past it.
//!
//! h3 holds a frame in memory until it is whole, however long it claims to be, and checks the size
//! of headers only then. Flow control is no help, since reading renews it.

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

/// A stream may yet bring this many bytes, and a connection gives that many to each new stream.
pub(super) struct Rationed<T> {
    inner: T,
    bytes: u64,
    connection: quinn::Connection,
}

impl Rationed<h3_quinn::Connection> {
    pub(super) fn new(connection: &quinn::Connection, bytes: u64) -> Self {
        let inner = h3_quinn::Connection::new(connection.clone());
        Self { inner, bytes, connection: connection.clone() }
    }
}

impl<T> Rationed<T> {
    fn pass_on<U>(&self, inner: U) -> Rationed<U> {
        Rationed { inner, bytes: self.bytes, connection: self.connection.clone() }
    }
}

impl<T: Connection<Bytes>> Connection<Bytes> for Rationed<T> {
    type RecvStream = Rationed<T::RecvStream>;
    type OpenStreams = Rationed<T::OpenStreams>;

    fn poll_accept_recv(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Polled<Self::RecvStream, ConnectionErrorIncoming> {
        self.inner.poll_accept_recv(cx).map_ok(|stream| self.pass_on(stream))
    }

    fn poll_accept_bidi(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Polled<Self::BidiStream, ConnectionErrorIncoming> {
        self.inner.poll_accept_bidi(cx).map_ok(|stream| self.pass_on(stream))
    }

    fn opener(&self) -> Self::OpenStreams {
        self.pass_on(self.inner.opener())
    }
}

impl<T: OpenStreams<Bytes>> OpenStreams<Bytes> for Rationed<T> {
    type BidiStream = Rationed<T::BidiStream>;
    type SendStream = T::SendStream;

    fn poll_open_bidi(&mut self, cx: &mut Context<'_>) -> Polled<Self::BidiStream> {
        self.inner.poll_open_bidi(cx).map_ok(|stream| self.pass_on(stream))
    }

    fn poll_open_send(&mut self, cx: &mut Context<'_>) -> Polled<Self::SendStream> {
        self.inner.poll_open_send(cx)
    }

    fn close(&mut self, code: Code, reason: &[u8]) {
        self.inner.close(code, reason);
    }
}

impl<T: RecvStream> RecvStream for Rationed<T> {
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

impl<T: SendStream<Bytes>> SendStream<Bytes> for Rationed<T> {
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

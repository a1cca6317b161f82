//! A limit on the bytes read from a host's socket.
//!
//! HTTP lets a host send much that is no part of the body: 1xx answers, headers, chunk framing and
//! TLS records. The client reads those without ever returning, so they are counted at the socket.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use hyper_util::client::legacy::connect::{Connected, Connection};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::error::FetchError;

/// The most that may come before an answer's body: the TLS handshake, or 1xx answers and headers.
const MAX_HEAD_BYTES: usize = 128 << 10;
/// The least that one read or one chunk counts as, since each has a cost whatever its size.
pub(super) const MIN_PIECE_COST: usize = 64;

/// Returns how many bytes may be spent on sending a body of this size.
pub(super) fn wire_limit(body_bytes: usize) -> usize {
    body_bytes.saturating_mul(2).saturating_add(MAX_HEAD_BYTES)
}

/// The bytes that may still be read from one connection. Each answer carries it as an extension.
#[derive(Clone)]
pub(super) struct ReadAllowance(Arc<AtomicUsize>);

impl ReadAllowance {
    /// Lets the connection read this much more, until its next request.
    pub fn set(&self, bytes: usize) {
        self.0.store(bytes, Relaxed);
    }
}

/// Whether the host at the far end is internal, which behind a proxy the socket's address does not
/// show. Each answer carries it as an extension.
#[derive(Clone, Copy)]
pub(super) struct InternalPeer(pub bool);

/// A socket that fails once it has read its allowance.
pub(super) struct LimitedSocket {
    socket: TcpStream,
    allowance: ReadAllowance,
    peer: InternalPeer,
    is_reused: bool,
}

impl LimitedSocket {
    /// Wraps a connected socket. Unless it is reused for more requests, no write renews its allowance.
    pub fn new(socket: TcpStream, is_internal: bool, is_reused: bool) -> Self {
        let allowance = ReadAllowance(Arc::new(MAX_HEAD_BYTES.into()));
        Self { socket, allowance, peer: InternalPeer(is_internal), is_reused }
    }
}

impl Connection for LimitedSocket {
    fn connected(&self) -> Connected {
        self.socket.connected().extra(self.allowance.clone()).extra(self.peer)
    }
}

impl AsyncRead for LimitedSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        output: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = output.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(context, output))?;
        let cost = (output.filled().len() - before).max(MIN_PIECE_COST);
        // The read that crosses the limit is let through, as it may hold a head and the start of
        // a body for which the allowance is about to be raised.
        let spend = |left: usize| (left > 0).then(|| left.saturating_sub(cost));
        if self.allowance.0.fetch_update(Relaxed, Relaxed, spend).is_err() {
            output.set_filled(before);
            return Poll::Ready(Err(io::Error::other(FetchError::ExcessFraming)));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for LimitedSocket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    /// In HTTP/1.1 a client writes only to ask, so a write starts the allowance of the next head.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.is_reused {
            self.allowance.set(MAX_HEAD_BYTES);
        }
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

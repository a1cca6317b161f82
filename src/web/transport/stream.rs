//! A client's socket as actix sees it: one request at a time, and a deadline for writes.

use std::io::{self, IoSlice};
use std::net::IpAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use actix_web::http::StatusCode;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

use super::connection::{Connection, Phase};
use crate::model::Share;
use crate::web::problem::{PROBLEM_JSON, Problem};

/// The most that actix is given to decode in one turn.
const SLICE_BYTES: usize = 8 << 10;
/// A head past this size needs one of the few places for large heads.
const SMALL_HEAD_BYTES: usize = 8 << 10;
/// Room for the longest URL that actix takes, 64 KiB, and its headers.
const MAX_HEAD_BYTES: usize = 96 << 10;
/// The least that a slice of a chunked body counts as, since each costs a turn.
const MIN_SLICE_COST: usize = 64;
/// How long the rest of a refused request is read. Closing a socket with unread bytes resets it,
/// and the client would lose the refusal.
pub const DISCARD_TIME: Duration = Duration::from_secs(2);
const MAX_DISCARDED_BYTES: usize = 32 << 20;
/// How long writes may wait on the client.
const WRITE_TIMEOUT: Duration = Duration::from_secs(15);
/// Each time the client reads this much, it earns back one second of that time.
const MIN_BYTES_PER_SECOND: u32 = 16 << 10;

/// The stream of one client connection.
pub struct ClientStream {
    socket: BufReader<TcpStream>,
    connection: Rc<Connection>,
    /// actix has not yet decoded the last slice, which may change the phase.
    must_yield: bool,
    line: LineState,
    large_head: Option<Share<IpAddr>>,
    discarded_bytes: usize,
    discard_deadline: Option<Pin<Box<Sleep>>>,
    write_time_left: Duration,
    /// Set while a write waits on the client.
    write_deadline: Option<Pin<Box<Sleep>>>,
}

/// Finds blank lines, which end a head and a chunked body, across slices.
#[derive(Default)]
struct LineState {
    is_blank_so_far: bool,
}

impl LineState {
    /// Returns the length of the bytes up to the end of their first blank line, or else of all.
    fn through_blank_line(&mut self, bytes: &[u8]) -> usize {
        let ends_blank_line = |byte: &u8| match byte {
            b'\r' => false,
            _ => std::mem::replace(&mut self.is_blank_so_far, *byte == b'\n') && *byte == b'\n',
        };
        bytes.iter().position(ends_blank_line).map_or(bytes.len(), |at| at + 1)
    }
}

impl ClientStream {
    /// Wraps an accepted socket.
    pub fn new(socket: TcpStream, connection: Rc<Connection>) -> Self {
        Self {
            socket: BufReader::with_capacity(SLICE_BYTES, socket),
            connection,
            must_yield: false,
            line: LineState::default(),
            large_head: None,
            discarded_bytes: 0,
            discard_deadline: None,
            write_time_left: WRITE_TIMEOUT,
            write_deadline: None,
        }
    }

    /// Returns the state that it shares with the middleware.
    pub fn connection(&self) -> Rc<Connection> {
        self.connection.clone()
    }

    /// Returns the refusal of a head that has grown to this size, if it may not.
    fn check_head(&mut self, bytes: usize) -> Result<(), (StatusCode, String)> {
        if bytes > MAX_HEAD_BYTES {
            let limit = MAX_HEAD_BYTES >> 10;
            let detail = format!("The URL and headers are larger than the limit of {limit} KiB.");
            return Err((StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, detail));
        }
        if bytes > SMALL_HEAD_BYTES && self.large_head.is_none() {
            self.large_head = Some(self.connection.registration.acquire_large_head().ok_or_else(|| {
                let detail = format!(
                    "The registry is at its limit of connections with over {} KiB of URL and headers. Try again shortly.",
                    SMALL_HEAD_BYTES >> 10
                );
                (StatusCode::TOO_MANY_REQUESTS, detail)
            })?);
        }
        Ok(())
    }

    /// Answers a request that actix never sees whole, and ends the connection.
    fn refuse_head(&mut self, status: StatusCode, detail: String) -> io::Result<()> {
        let body = serde_json::to_string(&Problem::new(status, detail))?;
        let answer = format!(
            "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: {PROBLEM_JSON}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.connection.phase.set(Phase::Discarding);
        self.socket.get_ref().try_write(answer.as_bytes()).map(drop)
    }

    /// Throws input away, and is ready when the connection is to end.
    fn poll_discard(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let deadline = self.discard_deadline.get_or_insert_with(|| Box::pin(sleep(DISCARD_TIME)));
        while deadline.as_mut().poll(context).is_pending()
            && self.discarded_bytes < MAX_DISCARDED_BYTES
        {
            let count = ready!(Pin::new(&mut self.socket).poll_fill_buf(context))?.len();
            if count == 0 {
                break;
            }
            Pin::new(&mut self.socket).consume(count);
            self.discarded_bytes += count;
        }
        Poll::Ready(Ok(()))
    }

    /// Applies the deadline to the outcome of a write.
    fn time_write(
        &mut self,
        context: &mut Context<'_>,
        outcome: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if let Poll::Ready(written) = outcome {
            if let Some(deadline) = self.write_deadline.take() {
                self.write_time_left = deadline.deadline().duration_since(Instant::now());
            }
            let earned = written.as_ref().map_or(0, |&bytes| bytes as u64);
            let earned = Duration::from_secs(earned) / MIN_BYTES_PER_SECOND;
            self.write_time_left = (self.write_time_left + earned).min(WRITE_TIMEOUT);
            return Poll::Ready(written);
        }
        let deadline = self.write_deadline.get_or_insert_with(|| {
            self.connection.registration.mark_waiting();
            Box::pin(sleep(self.write_time_left))
        });
        ready!(deadline.as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl Drop for ClientStream {
    /// Resets a connection that is not being read, so that the kernel drops its bytes too.
    fn drop(&mut self) {
        if self.write_deadline.is_some() {
            // The socket closes either way.
            let _ = self.socket.get_ref().set_zero_linger();
        }
    }
}

impl AsyncRead for ClientStream {
    /// No slice goes past the end of a head or a body, so actix never holds a second request.
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        output: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if std::mem::take(&mut this.must_yield) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let phase = this.connection.phase.get();
        let most = match phase {
            Phase::Handling | Phase::Flushing | Phase::SizedBody { left: 0 } => {
                this.connection.reader.register(context.waker());
                return Poll::Pending;
            }
            Phase::Discarding => return this.poll_discard(context),
            Phase::ChunkedBody { left: 0 } => return Poll::Ready(Ok(())),
            Phase::SizedBody { left } | Phase::ChunkedBody { left } => left.min(output.remaining()),
            Phase::Head { .. } => output.remaining(),
        };
        let input = ready!(Pin::new(&mut this.socket).poll_fill_buf(context))?;
        let input = &input[..input.len().min(most)];
        let count = match phase {
            Phase::SizedBody { .. } => input.len(),
            _ => this.line.through_blank_line(input),
        };
        let next_phase = match phase {
            Phase::SizedBody { left } => Phase::SizedBody { left: left - count },
            Phase::ChunkedBody { left } => {
                Phase::ChunkedBody { left: left.saturating_sub(count.max(MIN_SLICE_COST)) }
            }
            Phase::Head { read } => {
                let read = read + count.max(MIN_SLICE_COST);
                if let Err((status, detail)) = this.check_head(read) {
                    this.refuse_head(status, detail)?;
                    return this.poll_discard(context);
                }
                Phase::Head { read }
            }
            other => other,
        };
        this.connection.phase.set(next_phase);
        output.put_slice(&this.socket.buffer()[..count]);
        Pin::new(&mut this.socket).consume(count);
        this.must_yield = count > 0;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for ClientStream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.socket).poll_write_vectored(context, slices);
        self.time_write(context, outcome)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// actix flushes once it has written all that it holds. A TCP socket has nothing to flush.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.connection.note_flushed() {
            // Reading may go on, and nothing else would make actix try.
            context.waker().wake_by_ref();
            self.write_time_left = WRITE_TIMEOUT;
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

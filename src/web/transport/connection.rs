//! The state of one connection, which its stream and the middleware share.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use actix_web::HttpRequest;
use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::ConnectionType;
use actix_web::http::header::{self, HeaderMap};
use actix_web::middleware::Next;
use bytes::Bytes;
use futures_util::task::AtomicWaker;

use super::open_connections::Registration;

/// How a request says where its body ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyLength {
    Exactly(usize),
    Chunked,
}

impl BodyLength {
    /// Returns `None` for a request with no body. actix has refused contradicting headers by now.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        if text(header::TRANSFER_ENCODING)
            .is_some_and(|coding| !coding.eq_ignore_ascii_case("identity"))
        {
            return Some(Self::Chunked);
        }
        let bytes = text(header::CONTENT_LENGTH)?.parse().unwrap_or(usize::MAX);
        (bytes > 0).then_some(Self::Exactly(bytes))
    }
}

/// What the stream may read from the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// A request's head, of which so many bytes have come.
    Head { read: usize },
    /// So many more bytes of a body.
    SizedBody { left: usize },
    /// A chunked body, of at most so many more bytes with its framing.
    ChunkedBody { left: usize },
    /// Nothing, as a request is being checked, handled or answered.
    Handling,
    /// Nothing until the end of the answer has been sent.
    Flushing,
    /// The rest of a refused request, which is thrown away so that the client can read the refusal.
    Discarding,
}

/// One client connection.
pub struct Connection {
    pub(super) registration: Registration,
    pub(super) phase: Cell<Phase>,
    /// Wakes the stream when it may read a body.
    pub(super) reader: AtomicWaker,
    has_unread_body: Cell<bool>,
    held_until_sent: RefCell<Option<Box<dyn Any>>>,
}

impl Connection {
    pub(super) fn new(registration: Registration) -> Rc<Self> {
        let (reader, has_unread_body, held_until_sent) = Default::default();
        let phase = Cell::new(Phase::Head { read: 0 });
        Rc::new(Self { registration, phase, reader, has_unread_body, held_until_sent })
    }

    /// Returns the connection on which a request came.
    pub fn of(request: &HttpRequest) -> Rc<Self> {
        request.conn_data::<Rc<Self>>().expect("the listener adds it to every connection").clone()
    }

    /// Lets the stream read the request's body, whose content may be `max_bytes` long.
    pub fn start_body(&self, length: BodyLength, max_bytes: usize) {
        self.phase.set(match length {
            BodyLength::Exactly(left) => Phase::SizedBody { left },
            BodyLength::Chunked => Phase::ChunkedBody { left: 2 * max_bytes },
        });
        self.reader.wake();
    }

    /// Records that the whole body has come.
    pub fn end_body(&self) {
        self.has_unread_body.set(false);
        self.phase.set(Phase::Handling);
    }

    /// Returns whether a chunked body was cut off for spending too many bytes on framing.
    pub fn has_excess_framing(&self) -> bool {
        self.phase.get() == Phase::ChunkedBody { left: 0 }
    }

    /// Keeps the connection from being closed to make room, until it next waits on its client.
    pub fn mark_busy(&self) {
        self.registration.mark_busy();
    }

    /// Keeps a value, such as a share, until the answer is sent or the connection closes.
    pub fn hold_until_sent(&self, held: impl Any) {
        self.held_until_sent.replace(Some(Box::new(held)));
    }

    /// Records that all output so far is with the kernel. Returns whether that ended an answer.
    pub(super) fn note_flushed(&self) -> bool {
        let has_ended = self.phase.get() == Phase::Flushing;
        if has_ended {
            self.held_until_sent.take();
            self.registration.mark_waiting();
            self.phase.set(if self.has_unread_body.get() {
                Phase::Discarding
            } else {
                Phase::Head { read: 0 }
            });
        }
        has_ended
    }
}

/// Tells the connection when a request starts and when its answer ends. It is the outermost
/// middleware.
pub async fn follow_request(
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let connection = Connection::of(request.request());
    connection.phase.set(Phase::Handling);
    connection.has_unread_body.set(BodyLength::of(request.headers()).is_some());
    let exchange = RequestGuard(connection);
    Ok(next.call(request).await?.map_body(|head, body| {
        if exchange.0.has_unread_body.get() {
            head.set_connection_type(ConnectionType::Close);
        }
        FollowedBody { body: body.boxed(), _guard: exchange }
    }))
}

/// Ends a request when it is dropped, which is when actix has taken the last of the answer.
struct RequestGuard(Rc<Connection>);

impl Drop for RequestGuard {
    fn drop(&mut self) {
        self.0.phase.set(Phase::Flushing);
    }
}

struct FollowedBody {
    body: BoxBody,
    _guard: RequestGuard,
}

impl MessageBody for FollowedBody {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        self.body.size()
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        Pin::new(&mut self.body).poll_next(context)
    }
}

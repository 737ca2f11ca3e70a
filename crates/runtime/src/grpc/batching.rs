//! Gathers an HTTP/2 connection's writes.
//!
//! h2 flushes a call's headers, its message and its end one by one, and each flush is a system call
//! here and a wake-up at the peer. Held back while the other ready tasks run, all three leave in one
//! write, along with the frames of concurrent calls. No timer is involved.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// With this much held, a write waits for the socket.
const CAPACITY: usize = 64 << 10;
/// Copying this much would cost more than a write of its own.
const LARGE_WRITE: usize = 32 << 10;
/// How often a batch may be held back for more, so that steady traffic cannot delay it for ever.
const MAX_TURNS: u8 = 3;

/// A stream whose flush only asks for another poll, and which writes when it is next read.
///
/// It suits only a task that polls for reading whenever it wakes, as an HTTP/2 connection does.
pub(super) struct Batching<S> {
    stream: S,
    held: BytesMut,
    /// Whether `stream` has taken bytes since it was last flushed.
    unflushed: bool,
    /// Whether `held` has grown since the last read.
    grown: bool,
    turns: u8,
}

impl<S: AsyncWrite + Unpin> Batching<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream, held: BytesMut::new(), unflushed: false, grown: false, turns: 0 }
    }

    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.held.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.held))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.held.advance(written),
            }
            self.unflushed = true;
        }
        if self.unflushed {
            ready!(Pin::new(&mut self.stream).poll_flush(context))?;
        }
        (self.unflushed, self.grown, self.turns) = (false, false, 0);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Batching<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if std::mem::take(&mut self.grown) && self.turns < MAX_TURNS {
            self.turns += 1;
            context.waker().wake_by_ref();
        } else if let Poll::Ready(Err(error)) = self.poll_send(context) {
            return Poll::Ready(Err(error));
        }
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Batching<S> {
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
        let is_large = slices.iter().map(|slice| slice.len()).sum::<usize>() >= LARGE_WRITE;
        if is_large || self.held.len() >= CAPACITY {
            ready!(self.poll_send(context))?;
        }
        if is_large {
            let written = ready!(Pin::new(&mut self.stream).poll_write_vectored(context, slices));
            (self.unflushed, self.grown) = (true, true);
            return Poll::Ready(written);
        }
        let before = self.held.len();
        slices.iter().for_each(|slice| self.held.extend_from_slice(slice));
        self.grown = true;
        Poll::Ready(Ok(self.held.len() - before))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.grown {
            context.waker().wake_by_ref();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_send(context))?;
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::task::Wake;

    use futures::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter, duplex};

    use super::*;

    #[tokio::test]
    async fn flushed_writes_leave_together_once_the_stream_is_read() {
        let (near, mut far) = duplex(1024);
        let (mut near, mut seen) = (Batching::new(near), [0; 16]);
        for frame in [b"one", b"two"] {
            near.write_all(frame).await.unwrap();
            near.flush().await.unwrap();
        }
        assert!(far.read(&mut seen).now_or_never().is_none());
        tokio::spawn(async move { near.read_u8().await });
        assert_eq!(far.read(&mut seen).await.unwrap(), 6);
    }

    #[test]
    fn a_write_that_waits_for_a_full_stream_asks_for_no_other_poll() {
        struct Woken(AtomicBool);
        impl Wake for Woken {
            fn wake(self: Arc<Self>) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let (mut near, _far) = duplex(1);
        near.write_u8(0).now_or_never().unwrap().unwrap();
        let (mut near, woken) = (pin!(Batching::new(near)), Arc::new(Woken(false.into())));
        let waker = woken.clone().into();
        let context = &mut Context::from_waker(&waker);
        assert!(near.as_mut().poll_write(context, &[0; LARGE_WRITE]).is_pending());
        assert!(near.poll_read(context, &mut ReadBuf::new(&mut [0])).is_pending());
        assert!(!woken.0.load(Ordering::Relaxed));
    }

    #[tokio::test]
    async fn every_byte_crosses_a_narrow_buffered_stream_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let sent: Vec<u8> = (0..5 * CAPACITY + 7).map(|_| random.u8(..)).collect();
        let (near, mut far) = duplex(1000);
        let (mut near, mut received) = (Batching::new(BufWriter::new(near)), vec![0; sent.len()]);
        let send = async {
            let (small, large) = sent.split_at(3 * CAPACITY);
            for part in small.chunks(LARGE_WRITE - 1).chain([large]) {
                near.write_all(part).await.unwrap();
            }
            near.flush().await.unwrap();
            assert_eq!(near.read_u8().await.unwrap(), 1);
        };
        let receive = async {
            far.read_exact(&mut received).await.unwrap();
            far.write_u8(1).await.unwrap();
        };
        tokio::join!(send, receive);
        assert!(sent == received);
    }
}

//! Reads a request's body, within its limits.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::time::timeout;

use crate::head::Head;
use crate::layers::Permit;
use crate::refusal::Refusal;

/// How much is read of a request that is turned away, and how long that may take.
const HEAD_BYTES: usize = 64 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_millis(200);
/// How long a client may go on sending after it has been answered.
const DISCARD_TIMEOUT: Duration = Duration::from_secs(10);

/// A body, and what has been read of it.
pub(crate) struct ReviewBody {
    rest: Body,
    ended: bool,
    buffer: Vec<u8>,
    /// Takes the place of `buffer` once everything has been read.
    whole: Option<Bytes>,
    limit: usize,
}

impl ReviewBody {
    pub(crate) fn new(rest: Body) -> Self {
        Self { ended: rest.is_end_stream(), rest, buffer: Vec::new(), whole: None, limit: 0 }
    }

    /// The `Content-Length`, or zero. Ask before reading.
    pub(crate) fn declared_length(&self) -> usize {
        self.rest.size_hint().lower().try_into().unwrap_or(usize::MAX)
    }

    /// Allows [`Self::read`] this many bytes.
    pub(crate) fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// Reads to the end. A body of unknown length grows its `permit` as it arrives.
    pub(crate) async fn read(&mut self, mut permit: Option<&mut Permit>) -> Result<Bytes, Refusal> {
        let declared = self.declared_length();
        while let Some(chunk) = self.next_chunk().await? {
            let length = self.buffer.len().saturating_add(chunk.len());
            if length > self.limit {
                return Err(Refusal::TooLarge(self.limit));
            }
            if self.buffer.is_empty() {
                if length == declared {
                    return Ok(self.whole.insert(chunk).clone());
                }
                self.buffer.reserve_exact(declared.min(self.limit));
            }
            self.buffer.extend_from_slice(&chunk);
            permit.as_mut().map_or(Ok(()), |permit| permit.grow_to(length))?;
        }
        Ok(self.whole.insert(std::mem::take(&mut self.buffer).into()).clone())
    }

    /// Reads only as far as the envelope usually goes.
    pub(crate) async fn head(&mut self, may_wait: bool) -> Head {
        let fill = async {
            while self.buffer.len() < HEAD_BYTES
                && let Ok(Some(chunk)) = self.next_chunk().await
            {
                self.buffer.extend(chunk.iter().take(HEAD_BYTES));
            }
        };
        let _ = timeout(if may_wait { HEAD_TIMEOUT } else { Duration::ZERO }, fill).await;
        let read = self.whole.as_deref().unwrap_or(&self.buffer);
        Head::read(read.get(..HEAD_BYTES).unwrap_or(read))
    }

    /// Throws away what the client is still sending, and says whether there is any.
    ///
    /// Closing a socket with unread data resets it, and the client would lose the answer.
    pub(crate) fn discard(self) -> bool {
        let Self { mut rest, ended, .. } = self;
        if !ended {
            let drain = async move { while let Some(Ok(_)) = rest.frame().await {} };
            tokio::spawn(timeout(DISCARD_TIMEOUT, drain));
        }
        !ended
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, Refusal> {
        while !self.ended {
            let frame = self.rest.frame().await;
            self.ended = !matches!(frame, Some(Ok(_))) || self.rest.is_end_stream();
            let frame = frame.transpose().map_err(|_| Refusal::Broken)?;
            if let Some(chunk) = frame.and_then(|frame| frame.into_data().ok()) {
                return Ok(Some(chunk));
            }
        }
        Ok(None)
    }
}

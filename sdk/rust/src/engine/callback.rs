//! Runs the user's code where it can harm nothing else.
//!
//! It never runs on the server's thread, and a call stays on one thread. So one that spins or blocks
//! does not hold up the server, and a callback's future need not be `Send`.

use std::any::Any;
use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::threads;
use crate::Result;
use crate::handlers::Decoded;

pub(super) const TIMED_OUT: &str = "timed out: it did not finish before the deadline";

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would become a callback's failure.
pub(crate) fn is_in_callback() -> bool {
    IN_CALLBACK.get()
}

type Erased<In, Out> = dyn Fn(In, Decoded) -> LocalBoxFuture<'static, Result<Out>> + Send + Sync;

/// A piece of the user's code.
pub(crate) struct Callback<In, Out> {
    code: Arc<Erased<In, Out>>,
    places: OnceLock<Arc<Semaphore>>,
}

/// Leave to call a callback once. It is held for as long as the code runs, even past its deadline.
pub(super) struct Place<In, Out> {
    code: Arc<Erased<In, Out>>,
    _permit: OwnedSemaphorePermit,
}

impl<In: Send + 'static, Out: Send + 'static> Callback<In, Out> {
    pub(crate) fn new(code: impl AsyncFn(In) -> Result<Out> + Send + Sync + 'static) -> Self {
        Self::decoding(async move |input, _| code(input).await)
    }

    /// For code that borrows its typed object from the bindings before it.
    pub(crate) fn decoding(
        code: impl AsyncFn(In, Decoded) -> Result<Out> + Send + Sync + 'static,
    ) -> Self {
        let code = Arc::new(code);
        let erased = move |input, decoded| {
            let code = code.clone();
            async move { code(input, decoded).await }.boxed_local()
        };
        Self { code: Arc::new(erased), places: OnceLock::new() }
    }

    /// A place, unless `concurrency` calls are running.
    pub(super) fn free_place(&self, concurrency: usize) -> Option<Place<In, Out>> {
        let permit = self.places(concurrency).try_acquire_owned().ok()?;
        Some(Place { code: self.code.clone(), _permit: permit })
    }

    /// Calls it on a thread of its own, and gives the cause of an error, a panic or a timeout. At most
    /// `concurrency` calls run at once, and those that are given up on end at their next `await`.
    pub(crate) async fn call(
        &self,
        input: In,
        concurrency: usize,
        deadline: Instant,
    ) -> Result<Out, String> {
        let permit = self.places(concurrency).acquire_owned();
        let Ok(Ok(permit)) = tokio::time::timeout_at(deadline.into(), permit).await else {
            return Err(format!(
                "timed out: {concurrency} earlier calls are still running, which is the limit \
                 (POSTERN_MAX_CONCURRENCY)"
            ));
        };
        let place = Place { code: self.code.clone(), _permit: permit };
        let (mut answer, answered) = oneshot::channel();
        threads::runtime()?.spawn_blocking(move || {
            if !answer.is_closed() {
                let result = place.run(input, Decoded::default(), answer.closed());
                drop(answer.send(result));
            }
        });
        match tokio::time::timeout_at(deadline.into(), answered).await {
            Ok(answer) => answer.unwrap_or_else(|_| Err("it ended without an answer".to_owned())),
            Err(_) => Err(TIMED_OUT.to_owned()),
        }
    }

    fn places(&self, concurrency: usize) -> Arc<Semaphore> {
        self.places.get_or_init(|| Arc::new(Semaphore::new(concurrency))).clone()
    }
}

impl<In, Out> Place<In, Out> {
    /// Runs the code on this thread. `given_up` is first polled when the code has to wait.
    pub(super) fn run(
        self,
        input: In,
        decoded: Decoded,
        given_up: impl Future<Output = ()>,
    ) -> Result<Out, String> {
        let runtime = threads::runtime()?;
        let mut call = pin!(AssertUnwindSafe((self.code)(input, decoded)).catch_unwind());
        IN_CALLBACK.set(true);
        let result = runtime.block_on(async {
            if let Some(result) = call.as_mut().now_or_never() {
                return Some(result);
            }
            tokio::select! {
                biased;
                () = given_up => None,
                result = call => Some(result),
            }
        });
        IN_CALLBACK.set(false);
        match result.ok_or(TIMED_OUT)? {
            Ok(result) => result.map_err(|error| postern_runtime::causes(&*error)),
            Err(panic) => Err(describe_panic(&*panic)),
        }
    }
}

fn describe_panic(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    match text.or_else(|| panic.downcast_ref::<&str>().copied()) {
        Some(text) => format!("it panicked: {text}"),
        None => "it panicked".to_owned(),
    }
}

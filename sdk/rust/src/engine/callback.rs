//! Runs the user's code where it can harm nothing else.
//!
//! Each call has a thread to itself, from a pool. So one that spins or blocks holds up neither the
//! server nor another binding, and a callback's future need not be `Send`.

use std::any::Any;
use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Semaphore, oneshot};

use crate::Result;

/// Room for the deepest object that the limits allow, in a debug build. Untouched pages cost nothing.
const STACK_BYTES: usize = 16 << 20;
/// Each callback has its own limit, and must not find the pool drained by the others.
const MOST_THREADS: usize = 1 << 16;

/// Apart from the server's runtime, so that not even a task that a callback spawns can stall that.
static CALLBACKS: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.thread_name("callback").thread_stack_size(STACK_BYTES);
    builder.max_blocking_threads(MOST_THREADS).enable_all().build()
});

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would become a callback's failure.
pub(crate) fn is_in_callback() -> bool {
    IN_CALLBACK.get()
}

type Erased<In, Out> = dyn Fn(In) -> LocalBoxFuture<'static, Result<Out>> + Send + Sync;

/// A piece of the user's code.
pub(crate) struct Callback<In, Out> {
    code: Arc<Erased<In, Out>>,
    places: OnceLock<Arc<Semaphore>>,
}

impl<In: Send + 'static, Out: Send + 'static> Callback<In, Out> {
    pub(crate) fn new(code: impl AsyncFn(In) -> Result<Out> + Send + Sync + 'static) -> Self {
        let code = Arc::new(code);
        let erased = move |input| {
            let code = code.clone();
            async move { code(input).await }.boxed_local()
        };
        Self { code: Arc::new(erased), places: OnceLock::new() }
    }

    /// Gives the cause of an error, a panic or a timeout. At most `concurrency` calls run at once,
    /// and those that are given up on end at their next `await`.
    pub(crate) async fn call(
        &self,
        input: In,
        concurrency: usize,
        deadline: Instant,
    ) -> Result<Out, String> {
        let places = self.places.get_or_init(|| Arc::new(Semaphore::new(concurrency)));
        let Ok(Ok(place)) =
            tokio::time::timeout_at(deadline.into(), places.clone().acquire_owned()).await
        else {
            return Err(format!(
                "timed out: {concurrency} earlier calls are still running, which is the limit \
                 (POSTERN_MAX_CONCURRENCY)"
            ));
        };
        let runtime = CALLBACKS.as_ref().map_err(|error| format!("it has no thread: {error}"))?;
        let (mut answer, answered) = oneshot::channel();
        let code = self.code.clone();
        runtime.spawn_blocking(move || {
            // The place is held for as long as the code runs, even past its deadline.
            let _place = place;
            IN_CALLBACK.set(true);
            let result = runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = answer.closed() => None,
                    result = AssertUnwindSafe(code(input)).catch_unwind() => Some(result),
                }
            });
            IN_CALLBACK.set(false);
            let _ = match result {
                Some(Ok(result)) => answer.send(result.map_err(|it| postern_runtime::causes(&*it))),
                Some(Err(panic)) => answer.send(Err(describe_panic(&*panic))),
                None => Ok(()),
            };
        });
        match tokio::time::timeout_at(deadline.into(), answered).await {
            Ok(answer) => answer.unwrap_or_else(|_| Err("it ended without an answer".to_owned())),
            Err(_) => Err("timed out: it did not finish before the deadline".to_owned()),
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

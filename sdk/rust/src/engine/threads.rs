//! The threads that run the user's code, apart from the server's.
//!
//! Waking a thread costs more than a usual callback does. So while one thread is getting through the
//! admission calls quickly, new calls queue for it.

use std::collections::VecDeque;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

/// Room for the deepest object that the limits allow, in a debug build. Untouched pages cost nothing.
const STACK_BYTES: usize = 16 << 20;
/// Each callback has its own limit, and must not find the pool drained by the others.
const MOST_THREADS: usize = 1 << 16;
/// A thread that took its last job longer ago than this is not waited for.
const BRISK: Duration = Duration::from_millis(1);

type Job = Box<dyn FnOnce() + Send>;

struct Queue {
    jobs: VecDeque<Job>,
    /// When a thread that will come back for more last took a job, or was started.
    served: Option<Instant>,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue { jobs: VecDeque::new(), served: None });

/// Not the server's runtime, so that not even a task that a callback spawns can stall that.
pub(super) fn runtime() -> Result<&'static Runtime, String> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.thread_name("callback").thread_stack_size(STACK_BYTES);
        builder.max_blocking_threads(MOST_THREADS).enable_all().build()
    });
    RUNTIME.as_ref().map_err(|error| format!("it has no thread: {error}"))
}

/// Has `job` run soon, unless one before it blocks. Then the caller must find it another thread.
pub(super) fn share(job: Job) {
    let mut queue = lock();
    queue.jobs.push_back(job);
    if queue.served.is_none_or(|last| last.elapsed() > BRISK) {
        start(queue);
    }
}

/// Says that this thread is about to wait, so that the queue does not wait with it.
pub(super) fn step_aside() {
    let mut queue = lock();
    queue.served = None;
    if !queue.jobs.is_empty() {
        start(queue);
    }
}

fn start(mut queue: MutexGuard<'_, Queue>) {
    queue.served = Some(Instant::now());
    drop(queue);
    let serve = || std::iter::from_fn(take).for_each(|job| job());
    drop(runtime().map(|runtime| runtime.spawn_blocking(serve)));
}

fn take() -> Option<Job> {
    let mut queue = lock();
    let job = queue.jobs.pop_front();
    queue.served = job.is_some().then(Instant::now);
    job
}

fn lock() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

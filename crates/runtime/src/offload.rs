//! Keeps work on large inputs off the threads that answer requests and probes.

use std::num::NonZero;
use std::sync::LazyLock;

use tokio::sync::Semaphore;
use tokio::task::JoinError;

/// Up to this size, parsing costs little more than a hop to another thread and back.
const INLINE_BYTES: usize = 256 << 10;

static CORES: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, NonZero::get)));

/// Does `work`, whose cost is linear in `bytes`: here if that is little, else on another thread.
/// It fails only if `work` panics there.
pub async fn offload<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    if bytes <= INLINE_BYTES {
        return Ok(work());
    }
    let permit = CORES.acquire().await;
    // The permit moves with the work, which goes on even if the caller gives up.
    tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work()
    })
    .await
}

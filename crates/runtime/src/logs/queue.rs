//! A bounded queue before standard error, so that a stalled log reader never stalls a request.

use std::io::{self, Write};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;

use crate::metrics;

const CAPACITY: usize = 4 << 20;
/// The writer rests this long after each write, so that a busy service logs in batches.
const REST: Duration = Duration::from_millis(5);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

static DROPPED: LazyLock<Counter> = LazyLock::new(|| {
    metrics::registered("log_lines_dropped", "Log lines lost to a slow reader", Counter::default())
});

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    pending: Vec<u8>,
    /// Whether the writer has taken everything and written it.
    idle: bool,
}

impl Queue {
    pub(super) fn start(mut output: impl Write + Send + 'static) -> io::Result<Arc<Self>> {
        LazyLock::force(&DROPPED);
        let queue = Arc::new(Self::default());
        let source = queue.clone();
        std::thread::Builder::new().name("logs".to_owned()).spawn(move || {
            loop {
                // There is nowhere to report that the log is closed.
                let _ = output.write_all(&source.take());
                std::thread::sleep(REST);
            }
        })?;
        Ok(queue)
    }

    fn take(&self) -> Vec<u8> {
        let mut state = self.lock();
        while state.pending.is_empty() {
            state.idle = true;
            self.changed.notify_all();
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        std::mem::take(&mut state.pending)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Each write is one whole line.
impl Write for &Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut state = self.lock();
        if state.pending.len() >= CAPACITY {
            DROPPED.inc();
        } else {
            state.pending.extend_from_slice(line);
            if std::mem::take(&mut state.idle) {
                self.changed.notify_all();
            }
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Waits, when dropped, until the queue has been written.
pub(crate) struct Flush(pub(super) Arc<Queue>);

impl Drop for Flush {
    fn drop(&mut self) {
        drop(self.0.changed.wait_timeout_while(self.0.lock(), FLUSH_TIMEOUT, |state| !state.idle));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_that_stalls_costs_lines_and_never_blocks() {
        let (_unread, pipe) = io::pipe().unwrap();
        let queue = Queue::start(pipe).unwrap();
        for _ in 0..3 * CAPACITY / 1024 {
            (&*queue).write_all(&[b'x'; 1024]).unwrap();
        }
        assert!(DROPPED.get() > 0);
        assert!(queue.lock().pending.len() <= CAPACITY);
    }
}

//! Carries a child's output to standard error. A reader that stalls costs lines, and stalls no child.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use tokio::sync::watch;

use crate::Logs;
use crate::lines::as_text;

/// A longer line is shown as several.
const LONGEST_LINE: u64 = 1 << 20;
const MOST_PENDING_BYTES: usize = 8 << 20;
const KEPT_LINES: usize = 40;
const KEPT_LINE_CHARS: usize = 1000;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Relay {
    shared: Arc<Shared>,
    /// Closed when all is written.
    writing: watch::Receiver<()>,
}

#[derive(Default)]
struct Shared {
    last: Mutex<VecDeque<String>>,
    pending_bytes: AtomicUsize,
}

impl Relay {
    pub fn start(output: PipeReader, name: &str, logs: Logs) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let (queue, queued) = mpsc::channel::<String>();
        let (written, writing) = watch::channel(());
        let (reader, writer, name) = (shared.clone(), shared.clone(), name.to_owned());
        thread::Builder::new().name("child-log".into()).spawn(move || {
            for line in queued {
                // There is nowhere to report that the log is closed.
                let _ = io::stderr().write_all(line.as_bytes());
                writer.pending_bytes.fetch_sub(line.len(), Ordering::Relaxed);
            }
            drop(written);
        })?;
        let read = move || reader.read(output, |line| logs.show(&name, line), &queue);
        thread::Builder::new().name("child-output".into()).spawn(read)?;
        Ok(Self { shared, writing })
    }

    pub fn last_lines(&self) -> Vec<String> {
        let text = |line: &String| as_text(line).chars().take(KEPT_LINE_CHARS).collect();
        self.shared.last().iter().map(text).collect()
    }

    pub async fn finished(&mut self) {
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, self.writing.changed()).await;
    }
}

impl Shared {
    fn read(
        &self,
        output: PipeReader,
        show: impl Fn(&str) -> Option<String>,
        queue: &mpsc::Sender<String>,
    ) {
        let (mut output, mut bytes, mut dropped) = (BufReader::new(output), Vec::new(), 0_u64);
        while output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes).is_ok_and(|n| n > 0)
        {
            let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
            bytes.clear();
            if line.is_empty() {
                continue;
            }
            if self.pending_bytes.load(Ordering::Relaxed) > MOST_PENDING_BYTES {
                dropped += 1;
            } else {
                let lost = Some(std::mem::take(&mut dropped)).filter(|count| *count > 0);
                let lost = lost.map(|count| format!("({count} lines were lost to a slow reader)"));
                for shown in lost.iter().chain([&line]).filter_map(|line| show(line)) {
                    self.pending_bytes.fetch_add(shown.len(), Ordering::Relaxed);
                    let _ = queue.send(shown);
                }
            }
            let mut last = self.last();
            if last.len() == KEPT_LINES {
                last.pop_front();
            }
            last.push_back(line);
        }
    }

    fn last(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.last.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

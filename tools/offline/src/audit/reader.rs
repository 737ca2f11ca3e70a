//! Reads several files as one log, in the order of time, on a thread of its own.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memchr::memmem;
use postern_source::Problem;
use tokio::sync::mpsc;
use walkdir::WalkDir;

use super::log::{Line, Log};

/// Lines are handed over in batches of about this size, and few batches wait.
const BATCH_BYTES: usize = 256 << 10;
const WAITING_BATCHES: usize = 2;

const TIME_FIELD: &[u8] = br#""stageTimestamp":"#;
const TIME_LENGTH: usize = r#""2027-01-01T00:00:00.000000Z""#.len();

/// Lines that may hold requests.
pub(crate) type Batch = Vec<Line>;

pub(crate) struct Reader {
    batches: mpsc::Receiver<Batch>,
    position: Arc<AtomicU64>,
    reads: Arc<AtomicU64>,
    /// The bytes in all the files, unless one is a stream.
    pub(crate) size: Option<u64>,
}

impl Reader {
    /// Each path is a file, a folder of them, or `-` for standard input.
    pub(crate) fn start(paths: &[PathBuf]) -> Result<Self, Problem> {
        let (position, reads) = (Arc::<AtomicU64>::default(), Arc::<AtomicU64>::default());
        let (mut logs, mut size) = (Vec::new(), Some(0));
        for path in paths {
            for file in files_in(path).map_err(|error| unreadable(path, &error))? {
                let log = Log::open(&file, position.clone());
                logs.push(log.map_err(|error| unreadable(&file, &error))?);
                let own = file.metadata().ok().filter(|it| it.is_file());
                size = size.zip(own).map(|(size, own)| size + own.len());
            }
        }
        let (sender, batches) = mpsc::channel(WAITING_BATCHES);
        let counter = reads.clone();
        std::thread::Builder::new()
            .spawn(move || merge(logs, &counter, &sender))
            .map_err(|error| Problem::general(format!("cannot start a thread: {error}")))?;
        Ok(Self { batches, position, reads, size })
    }

    /// Cancelling it loses nothing.
    pub(crate) async fn next(&mut self) -> Option<Batch> {
        self.batches.recv().await
    }

    /// The bytes that have been taken from the files.
    pub(crate) fn position(&self) -> u64 {
        self.position.load(Ordering::Relaxed)
    }

    /// The lines that were passed over as plain reads.
    pub(crate) fn reads(&self) -> u64 {
        self.reads.load(Ordering::Relaxed)
    }
}

fn files_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    let entries = walk.filter_entry(|it| it.depth() == 0 || !is_hidden(it.file_name()));
    let entries: Vec<_> = entries.collect::<Result<_, _>>()?;
    Ok(entries.into_iter().filter(|it| it.file_type().is_file()).map(|it| it.into_path()).collect())
}

fn unreadable(path: &Path, error: &io::Error) -> Problem {
    Problem::in_file(&path.to_string_lossy(), format!("cannot be read: {error}"))
}

/// Each API server writes a log of its own, and an update's old object may be in another's.
fn merge(mut logs: Vec<Log>, reads: &AtomicU64, sender: &mpsc::Sender<Batch>) {
    let mut heads: Vec<_> = logs.iter_mut().map(|log| log.next(reads)).collect();
    let turn = |index, head: &Option<Line>| Some(Reverse((time_of(head.as_ref()?), index)));
    let mut turns: BinaryHeap<_> =
        heads.iter().enumerate().filter_map(|(index, head)| turn(index, head)).collect();
    let (mut batch, mut bytes) = (Batch::new(), 0);
    while let Some(Reverse((_, index))) = turns.pop() {
        let Some((log, head)) = logs.get_mut(index).zip(heads.get_mut(index)) else { continue };
        let Some(line) = std::mem::replace(head, log.next(reads)) else { continue };
        turns.extend(turn(index, head));
        bytes += size_of::<Line>() + line.1.as_ref().map_or(0, Vec::capacity);
        batch.push(line);
        if bytes >= BATCH_BYTES {
            if sender.blocking_send(std::mem::take(&mut batch)).is_err() {
                return;
            }
            bytes = 0;
        }
    }
    // Nobody may be left to take it.
    let _ = sender.blocking_send(batch);
}

/// The API server writes times in UTC and at one length, so they sort as text.
fn time_of((_, line): &Line) -> [u8; TIME_LENGTH] {
    let time = line.as_ref().ok().and_then(|line| {
        let rest = line.get(memmem::rfind(line, TIME_FIELD)? + TIME_FIELD.len()..)?;
        rest.trim_ascii_start().first_chunk().copied()
    });
    time.unwrap_or_default()
}

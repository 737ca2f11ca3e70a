//! One file of an audit log, read a line at a time.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::bufread::MultiGzDecoder;
use memchr::memmem;

use super::event::is_plain_read;
use crate::comparison::Gap;
use crate::eval::STDIN;

/// An event holds a request and a response, each of which JSON's escapes can make 9 MB.
const LONGEST_LINE: u64 = 32 << 20;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A file and a line in it.
#[derive(Clone)]
pub(crate) struct Place(Arc<str>, u64);

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.0, self.1)
    }
}

/// A line that may hold a request, or why it cannot be read.
pub(crate) type Line = (Place, Result<Vec<u8>, Gap>);

/// Whether a file among the manifests is an audit log. It takes nothing from standard input.
pub(crate) fn is_log(path: &Path) -> bool {
    let begins_as_log = |start: &[u8]| {
        let line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
        start.starts_with(GZIP_MAGIC) || memmem::find(line, br#""auditID""#).is_some()
    };
    if path == Path::new(STDIN) {
        return io::stdin().lock().fill_buf().is_ok_and(begins_as_log);
    }
    // A pipe can be read only once.
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    file.is_some_and(|file| BufReader::new(file).fill_buf().is_ok_and(begins_as_log))
}

pub(super) struct Log {
    place: Place,
    /// `None` once it has ended.
    stream: Option<Box<dyn BufRead + Send>>,
}

struct Counted(Box<dyn Read + Send>, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|size| _ = self.1.fetch_add(*size as u64, Ordering::Relaxed))
    }
}

impl Log {
    /// `position` counts the bytes that are taken from the file.
    pub(super) fn open(path: &Path, position: Arc<AtomicU64>) -> io::Result<Self> {
        let file: Box<dyn Read + Send> = match path == Path::new(STDIN) {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path)?),
        };
        let mut stream = BufReader::with_capacity(64 << 10, Counted(file, position));
        let stream: Box<dyn BufRead + Send> = match stream.fill_buf()?.starts_with(GZIP_MAGIC) {
            true => Box::new(BufReader::new(MultiGzDecoder::new(stream))),
            false => Box::new(stream),
        };
        Ok(Self { place: Place(path.to_string_lossy().into(), 0), stream: Some(stream) })
    }

    /// The next line that is not a plain read. Each of those adds one to `reads`.
    pub(super) fn next(&mut self, reads: &AtomicU64) -> Option<Line> {
        let mut line = Vec::new();
        loop {
            line.clear();
            self.place.1 += 1;
            let Ok(is_whole) = read_line(self.stream.as_mut()?, &mut line) else {
                self.stream = None;
                return Some((self.place.clone(), Err(Gap::DamagedFile)));
            };
            if line.is_empty() {
                self.stream = None;
                return None;
            }
            if line.starts_with(BYTE_ORDER_MARK) {
                line.drain(..BYTE_ORDER_MARK.len());
            }
            let text = line.trim_ascii();
            if (!is_whole || text.ends_with(b"}")) && is_plain_read(text) {
                reads.fetch_add(1, Ordering::Relaxed);
            } else if !is_whole {
                return Some((self.place.clone(), Err(Gap::LongLine)));
            } else if !text.is_empty() {
                return Some((self.place.clone(), Ok(line)));
            }
        }
    }
}

/// Says whether the line was kept whole.
fn read_line(stream: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    let size = stream.by_ref().take(LONGEST_LINE).read_until(b'\n', line)?;
    Ok((size as u64) < LONGEST_LINE || line.ends_with(b"\n") || stream.skip_until(b'\n')? == 0)
}

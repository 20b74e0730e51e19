//! A non-blocking, bounded queue of log lines, for output that may stall, such as a pipe.
//!
//! tracing-appender is similar, but it bounds lines and not bytes, and leaves secrets in freed
//! memory. When it gives up at exit, it also prints to standard output, which may be the stalled
//! pipe.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use prometheus_client::metrics::counter::Counter;
use zeroize::Zeroizing;

use crate::locked;

/// The most bytes of log lines that the queue holds, which is enough for about 4,000 handshakes.
const CAPACITY_BYTES: usize = 512 * 1024;
/// How long `drain` waits for the reader to take a single line before giving up.
const STALL: Duration = Duration::from_secs(1);
/// The longest total time that `drain` waits, even if the reader keeps taking lines.
const LONGEST_DRAIN: Duration = Duration::from_secs(5);

/// A log writer that never blocks on a slow reader. Lines that do not fit in the queue are dropped
/// and counted.
pub struct Spool {
    sink: Mutex<Box<dyn Write + Send>>,
    /// Whether lines are queued for a background thread (`true`) or written by the caller
    /// (`false`).
    is_queued: bool,
    queue: Mutex<Queue>,
    line_added: Condvar,
    line_written: Condvar,
    dropped: Counter,
    unreported: AtomicU64,
    report: fn(u64),
}

#[derive(Default)]
struct Queue {
    lines: VecDeque<Zeroizing<Vec<u8>>>,
    /// The total size of the queued lines in bytes, including the line that is being written.
    bytes: usize,
    /// Whether new lines are being dropped. A full queue drops lines until it is half empty, so
    /// that a slow reader sees a few long gaps, and not a report of a gap after every line.
    is_shedding: bool,
}

impl Spool {
    /// Makes a spool for standard error, which has a queue only if a write could wait for a reader.
    /// When writing resumes after dropped lines, `report` is called with the number dropped, and
    /// may itself log a line.
    pub fn standard_error(report: fn(u64)) -> io::Result<Arc<Self>> {
        match needs_queue(&io::stderr()) {
            true => Self::queued(io::stderr(), report),
            false => Ok(Arc::new(Self::new(Box::new(io::stderr()), false, report))),
        }
    }

    /// Makes a spool whose lines a new background thread writes to `sink`. `report` is called as in
    /// [`Self::standard_error`].
    pub(crate) fn queued(
        sink: impl Write + Send + 'static,
        report: fn(u64),
    ) -> io::Result<Arc<Self>> {
        let spool = Arc::new(Self::new(Box::new(sink), true, report));
        let writer = spool.clone();
        std::thread::Builder::new().name("spool".into()).spawn(move || writer.write_queue())?;
        Ok(spool)
    }

    fn new(sink: Box<dyn Write + Send>, is_queued: bool, report: fn(u64)) -> Self {
        Self {
            sink: Mutex::new(sink),
            is_queued,
            queue: Mutex::default(),
            line_added: Condvar::new(),
            line_written: Condvar::new(),
            dropped: Counter::default(),
            unreported: AtomicU64::new(0),
            report,
        }
    }

    /// Queues or writes one complete line, which must include the newline. The line is dropped if
    /// the queue is full.
    pub fn push(&self, line: &[u8]) {
        if !self.is_queued {
            if self.write_line(line) {
                self.report_gap();
            }
            return;
        }
        let mut queue = locked(&self.queue);
        queue.is_shedding |= queue.bytes >= CAPACITY_BYTES;
        if queue.is_shedding {
            return self.count_dropped();
        }
        queue.bytes += line.len();
        queue.lines.push_back(line.to_vec().into());
        drop(queue);
        self.line_added.notify_one();
    }

    /// Waits until every queued line is written. Gives up after 5 s, or after 1 s without progress.
    pub fn drain(&self) {
        let (start, mut queue) = (Instant::now(), locked(&self.queue));
        while queue.bytes > 0 && start.elapsed() < LONGEST_DRAIN {
            let woken = self.line_written.wait_timeout(queue, STALL);
            let (guard, wait) = woken.unwrap_or_else(PoisonError::into_inner);
            if wait.timed_out() {
                return;
            }
            queue = guard;
        }
    }

    pub(crate) fn dropped(&self) -> Counter {
        self.dropped.clone()
    }

    fn write_queue(&self) {
        loop {
            let line = self.next_line();
            let is_written = self.write_line(&line);
            let mut queue = locked(&self.queue);
            queue.is_shedding &= queue.bytes - line.len() > CAPACITY_BYTES / 2;
            let has_room = !queue.is_shedding;
            drop(queue);
            if is_written && has_room {
                self.report_gap();
            }
            // The line's bytes are subtracted only now, so that `drain` also waits for the report.
            locked(&self.queue).bytes -= line.len();
            self.line_written.notify_all();
        }
    }

    fn next_line(&self) -> Zeroizing<Vec<u8>> {
        let mut queue = locked(&self.queue);
        loop {
            if let Some(line) = queue.lines.pop_front() {
                return line;
            }
            queue = self.line_added.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Writes one line in a single call, and returns whether the write succeeded. Short writes to a
    /// pipe are atomic, so an exit never leaves half a line.
    fn write_line(&self, line: &[u8]) -> bool {
        locked(&self.sink).write_all(line).inspect_err(|_| self.count_dropped()).is_ok()
    }

    fn count_dropped(&self) {
        self.dropped.inc();
        self.unreported.fetch_add(1, Relaxed);
    }

    fn report_gap(&self) {
        if let lines @ 1.. = self.unreported.swap(0, Relaxed) {
            (self.report)(lines);
        }
    }
}

/// Returns whether a write to `stream` could wait for a reader. A regular file has no reader, and
/// without a queue it has every line even if the program is killed.
#[cfg(unix)]
pub(crate) fn needs_queue(stream: &impl std::os::fd::AsFd) -> bool {
    let file = stream.as_fd().try_clone_to_owned().map(std::fs::File::from);
    !file.and_then(|file| file.metadata()).is_ok_and(|metadata| metadata.is_file())
}

/// Always returns true, because on Windows a pipe's metadata can look like a regular file's.
#[cfg(not(unix))]
pub(crate) fn needs_queue<T>(_stream: &T) -> bool {
    true
}

/// Treats each write as one complete line, which is how a tracing subscriber writes.
impl Write for &Spool {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

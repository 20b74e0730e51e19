//! Lines on their way to a reader that may stall, such as the far end of a pipe.
//!
//! tracing-appender does much the same, but it bounds lines and not bytes, leaves secrets in freed
//! memory, and prints to standard output, which may be the stalled pipe, when it gives up at exit.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use prometheus_client::metrics::counter::Counter;
use zeroize::Zeroizing;

use crate::locked;

/// This is room for the lines of about 4,000 handshakes.
const CAPACITY_BYTES: usize = 512 * 1024;
/// A drain gives up on a reader that takes no line for this long.
const STALL: Duration = Duration::from_secs(1);
/// A drain gives up after this long, however steadily the reader takes lines.
const LONGEST_DRAIN: Duration = Duration::from_secs(5);

/// Passes lines on without ever waiting for their reader. Those that find no room are counted.
pub struct Spool {
    sink: Mutex<Box<dyn Write + Send>>,
    /// Whether lines wait for a thread of their own, or are written by the caller.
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
    /// This includes the line that is being written.
    bytes: usize,
    /// Once full, the queue takes nothing until it is half empty. So a slow reader sees a few
    /// long gaps, each with its report, and not a report for every line.
    is_shedding: bool,
}

impl Spool {
    /// Starts a thread that writes to `sink`. Once lines flow again after a gap, `report` is told
    /// how many were dropped, and may itself add a line.
    pub fn queued(sink: impl Write + Send + 'static, report: fn(u64)) -> io::Result<Arc<Self>> {
        let spool = Arc::new(Self::new(Box::new(sink), true, report));
        let writer = spool.clone();
        std::thread::Builder::new().name("spool".into()).spawn(move || writer.write_queue())?;
        Ok(spool)
    }

    /// Writes each line at once. This suits a regular file, which has no reader to wait for, and
    /// which then has every line even if the program is killed.
    pub fn direct(sink: impl Write + Send + 'static, report: fn(u64)) -> Arc<Self> {
        Arc::new(Self::new(Box::new(sink), false, report))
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

    /// Takes one whole line, with its newline.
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

    /// Waits until every line is written, but only briefly for a reader that has stalled.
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
            // The line counts until now, so that a drain also waits for the report.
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

    /// A pipe takes a short write whole or not at all, so an exit leaves no half of a line.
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

/// Each write must be one whole line, as those of a tracing subscriber are.
impl Write for &Spool {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

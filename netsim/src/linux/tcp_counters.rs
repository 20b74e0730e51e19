//! Reads the counts of TCP retransmissions and timeouts that the kernel keeps for each network
//! namespace.

use std::fs::File;
use std::io::{self, Seek};
use std::sync::{Mutex, PoisonError};

use super::failed_to;
use super::namespace::Namespace;
use crate::{Counters, Error};

const ACTION: &str = "read TCP's counters in /proc";

const RETRANSMISSIONS: Source =
    Source { file: "/proc/thread-self/net/snmp", row: "Tcp: ", column: "RetransSegs" };
const TIMEOUTS: Source =
    Source { file: "/proc/thread-self/net/netstat", row: "TcpExt: ", column: "TCPTimeouts" };

pub(super) struct TcpCounters {
    retransmissions: Counter,
    /// The count of retransmission timeouts, or `None` in a sandbox that does not provide it.
    timeouts: Option<Counter>,
}

impl TcpCounters {
    pub(super) fn open(ends: &[Namespace; 2]) -> Result<Self, Error> {
        Ok(Self {
            retransmissions: Counter::open(RETRANSMISSIONS, ends)?,
            timeouts: Counter::open(TIMEOUTS, ends).ok(),
        })
    }

    /// Returns the link's counters `link`, with TCP's retransmissions and timeouts since the last
    /// call filled in.
    pub(super) fn take(&self, link: Counters) -> Result<Counters, Error> {
        Ok(Counters {
            retransmissions: self.retransmissions.take().map_err(failed_to(ACTION))?,
            timeouts: self.timeouts.as_ref().and_then(|count| count.take().ok()).unwrap_or(0),
            ..link
        })
    }
}

/// One TCP counter in `/proc`, summed over both ends. The files stay open, because opening them
/// needs a thread inside each namespace.
struct Counter {
    source: Source,
    files: [File; 2],
    last_total: Mutex<u64>,
}

impl Counter {
    fn open(source: Source, ends: &[Namespace; 2]) -> Result<Self, Error> {
        let [client, server] = ends
            .each_ref()
            .map(|end| end.enter(|| File::open(source.file))?.map_err(failed_to(ACTION)));
        Ok(Self { source, files: [client?, server?], last_total: Mutex::default() })
    }

    fn take(&self) -> io::Result<u64> {
        let mut last = self.last_total.lock().unwrap_or_else(PoisonError::into_inner);
        let mut total = 0;
        for mut file in &self.files {
            file.rewind()?;
            let count = self.source.find_in(&io::read_to_string(file)?);
            total += count.ok_or(io::ErrorKind::InvalidData)?;
        }
        Ok(total.saturating_sub(std::mem::replace(&mut last, total)))
    }
}

struct Source {
    file: &'static str,
    row: &'static str,
    column: &'static str,
}

impl Source {
    /// Extracts this counter from the text of its `/proc` file, which has a line of names and a
    /// line of values for each protocol.
    fn find_in(&self, text: &str) -> Option<u64> {
        let mut rows = text.lines().filter_map(|line| line.strip_prefix(self.row));
        let mut columns = rows.next()?.split(' ').zip(rows.next()?.split(' '));
        columns.find(|(name, _)| *name == self.column)?.1.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn counter(source: Source, text: &str) -> Counter {
        let files = [(); 2].map(|()| {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(text.as_bytes()).unwrap();
            file
        });
        Counter { source, files, last_total: Mutex::default() }
    }

    #[test]
    fn both_ends_are_summed_and_a_missing_count_of_timeouts_is_zero() {
        for (netstat, timeouts) in [
            ("TcpExt: Other TCPTimeouts\nTcpExt: 9 2\n", 4),
            ("TcpExt: Other\nTcpExt: 9\n", 0),
            ("", 0),
        ] {
            let counters = TcpCounters {
                retransmissions: counter(RETRANSMISSIONS, "Tcp: RetransSegs\nTcp: 3\n"),
                timeouts: Some(counter(TIMEOUTS, netstat)),
            };
            let take = || counters.take(Counters::default()).unwrap();
            assert_eq!(take(), Counters { retransmissions: 6, timeouts, ..Counters::default() });
            assert_eq!(take(), Counters::default());
        }
    }
}

//! TCP's own count of the segments that it sent again. Each namespace has one.

use std::fs::File;
use std::io::{self, Seek};
use std::sync::{Mutex, PoisonError};

use super::failed_to;
use super::namespace::Namespace;
use crate::Error;

const ACTION: &str = "read TCP's counters in /proc";

/// The statistics of both ends, and their sum when last read.
pub(super) struct Retransmissions([File; 2], Mutex<u64>);

impl Retransmissions {
    pub(super) fn open(ends: &[Namespace; 2]) -> Result<Self, Error> {
        let [client, server] = ends.each_ref().map(|end| {
            end.enter(|| File::open("/proc/thread-self/net/snmp"))?.map_err(failed_to(ACTION))
        });
        Ok(Self([client?, server?], Mutex::default()))
    }

    /// Since the last call.
    pub(super) fn take(&self) -> Result<u64, Error> {
        let mut last = self.1.lock().unwrap_or_else(PoisonError::into_inner);
        let total = self.0.iter().map(count).sum::<io::Result<u64>>().map_err(failed_to(ACTION))?;
        Ok(total.saturating_sub(std::mem::replace(&mut last, total)))
    }
}

/// The file has a line of names and a line of values for each protocol.
fn count(mut statistics: &File) -> io::Result<u64> {
    statistics.rewind()?;
    let text = io::read_to_string(statistics)?;
    let mut rows = text.lines().filter_map(|line| line.strip_prefix("Tcp: "));
    let mut row = || rows.next().unwrap_or_default().split(' ');
    let found = row().zip(row()).find(|(name, _)| *name == "RetransSegs");
    found.and_then(|(_, value)| value.parse().ok()).ok_or(io::ErrorKind::InvalidData.into())
}

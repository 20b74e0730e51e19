//! A link's capacity over time, in the format of mahimahi's `mm-link`.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::error::excerpt;
use crate::{BitRate, Error};

/// The bytes that one line of a trace lets the link deliver: a 1,500-byte packet plus the 4-byte
/// header of mahimahi's tunnel device.
pub(crate) const OPPORTUNITY_BYTES: u64 = 1504;
const MAX_OPPORTUNITIES: usize = 10_000_000;
const MAX_PERIOD_MS: u32 = 86_400_000;

/// A link's capacity over time, as a list of *delivery opportunities*: the times in milliseconds at
/// which the link may deliver 1,504 bytes. The trace repeats, with its last time as the period.
/// Clones of a trace share the list.
///
/// A delivery opportunity can carry several small packets or a part of a large packet, and is
/// wasted if no packet is waiting. As in mahimahi, a packet uses its IP length plus 4 bytes, so a
/// 1,500-byte packet takes exactly one opportunity.
///
/// ```
/// let trace = keyshare_netsim::Trace::parse("1\n1\n4\n")?;
/// assert_eq!(trace.period().as_millis(), 4);
/// assert_eq!(trace.mean_rate().bits_per_second(), 9_024_000);
/// # Ok::<(), keyshare_netsim::Error>(())
/// ```
#[derive(Clone)]
pub struct Trace {
    times_ms: Arc<Vec<u32>>,
    /// The SHA-256 hash of the times. Traces are compared by this hash, since they may have
    /// millions of times.
    digest: [u8; 32],
}

impl Trace {
    /// Parses a trace that has one time in whole milliseconds on each line. A byte order mark,
    /// blank lines, spaces around a number and the kind of line ending are ignored.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidTrace`] if a line is not a whole number, if the times decrease, if
    /// there are no times or over 10 million, or if the period is zero or over a day.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let fault = |line, problem: &str| Error::InvalidTrace(format!("line {line} {problem}"));
        let (mut times_ms, mut last_line) = (Vec::new(), 0);
        for (number, line) in filled_lines(text) {
            if times_ms.len() == MAX_OPPORTUNITIES {
                return Err(fault(number, "is past the limit of 10 million times"));
            }
            let previous = times_ms.last().copied().unwrap_or(0);
            times_ms.push(time_on(line, previous).map_err(|problem| fault(number, &problem))?);
            last_line = number;
        }
        match times_ms.last() {
            None => Err(Error::InvalidTrace("it has no line with a time".into())),
            Some(0) => Err(fault(last_line, "ends it at 0 ms, so its period is zero")),
            Some(_) => Ok(Self { digest: digest_of(&times_ms), times_ms: Arc::new(times_ms) }),
        }
    }

    /// Returns the trace's mean rate: 1,504 bytes for each time that the trace lists, divided by
    /// the trace's period. The result is at least 1 bit/s.
    pub fn mean_rate(&self) -> BitRate {
        let bits = self.times_ms.len() as u64 * OPPORTUNITY_BYTES * 8;
        BitRate::from_bits_per_second(bits * 1000 / self.period_ms()).unwrap_or(BitRate::MIN)
    }

    /// Returns the time after which the trace repeats, which is the last time that the trace lists.
    pub fn period(&self) -> Duration {
        Duration::from_millis(self.period_ms())
    }

    /// Returns the SHA-256 hash, in hexadecimal, of the trace's text as [`Display`](fmt::Display)
    /// writes it.
    pub fn fingerprint(&self) -> String {
        hex::encode(self.digest)
    }

    fn period_ms(&self) -> u64 {
        self.times_ms[self.times_ms.len() - 1].into()
    }
}

/// Conversions between times and indexes of delivery opportunities. Each line of a bandwidth trace
/// is one opportunity: a time at which the link may deliver 1,504 bytes. Indexes start at zero and
/// keep growing as the trace repeats: in a trace of three lines, index 3 is the first line of the
/// second pass.
#[cfg(target_os = "linux")]
impl Trace {
    pub(crate) fn opportunities_before(&self, time: Duration) -> u128 {
        let Some(last_ms) = time.as_nanos().div_ceil(1_000_000).checked_sub(1) else { return 0 };
        let period = u128::from(self.period_ms());
        let within = self.times_ms.partition_point(|&ms| u128::from(ms) <= last_ms % period);
        last_ms / period * self.times_ms.len() as u128 + within as u128
    }

    pub(crate) fn time_of(&self, opportunity: u128) -> Duration {
        let count = self.times_ms.len() as u128;
        let within = self.times_ms[(opportunity % count) as usize];
        Duration::from_millis((opportunity / count) as u64 * self.period_ms() + u64::from(within))
    }
}

/// Returns each non-blank line of `text`, trimmed, with its line number counted from 1.
fn filled_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

fn time_on(line: &str, previous: u32) -> Result<u32, String> {
    if !line.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("has {}, which is not a whole number", excerpt(line)));
    }
    match line.parse() {
        Ok(time) if time < previous => Err(format!("falls from {previous} ms to {time} ms")),
        Ok(time) if time <= MAX_PERIOD_MS => Ok(time),
        _ => Err(format!("has {}, which makes the period longer than a day", excerpt(line))),
    }
}

fn digest_of(times_ms: &[u32]) -> [u8; 32] {
    let (mut hash, mut line) = (Sha256::new(), String::new());
    for time in times_ms {
        line.clear();
        // Writing to a string cannot fail.
        let _ = writeln!(line, "{time}");
        hash.update(&line);
    }
    hash.finalize().into()
}

/// Writes the trace's canonical text, which has each time in decimal, followed by a line feed.
impl fmt::Display for Trace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.times_ms.iter().try_for_each(|time| writeln!(formatter, "{time}"))
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Trace")
            .field("opportunities", &self.times_ms.len())
            .field("period", &self.period())
            .finish_non_exhaustive()
    }
}

impl PartialEq for Trace {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Trace {}

impl Hash for Trace {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        match Trace::parse(text) {
            Err(Error::InvalidTrace(problem)) => problem,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn untidy_text_gives_the_trace_of_the_clean_one() {
        let clean = Trace::parse("0\n5\n5\n20\n").unwrap();
        for text in ["\u{feff}0\r\n5\r\n5\r\n20\r\n", "0\r5\r5\r20", "\n 0\t\n\n5 \r\n05\n20\n \n"]
        {
            let trace = Trace::parse(text).unwrap();
            assert_eq!((&trace, trace.to_string().as_str()), (&clean, "0\n5\n5\n20\n"));
        }
        assert_ne!(clean, Trace::parse("0\n5\n6\n20\n").unwrap());
    }

    #[test]
    fn fingerprint_is_the_hash_of_the_canonical_text() {
        let trace = Trace::parse(" 1\r\n20").unwrap();
        assert_eq!(trace.fingerprint(), hex::encode(Sha256::digest("1\n20\n")));
    }

    #[test]
    fn mean_rate_spreads_the_opportunities_over_the_period() {
        let rate = |text| Trace::parse(text).unwrap().mean_rate().bits_per_second();
        assert_eq!(["1", "0\n0\n1000", "86400000"].map(rate), [12_032_000, 36_096, 1]);
    }

    #[test]
    fn refusal_names_the_line_and_the_cause() {
        for (text, problem) in [
            ("", "it has no line with a time"),
            ("\u{feff} \r\n", "it has no line with a time"),
            ("0\n\n0\n\n", "line 3 ends it at 0 ms, so its period is zero"),
            ("1\r\n9\r\r8", "line 4 falls from 9 ms to 8 ms"),
            ("1\n2.5", "line 2 has \"2.5\", which is not a whole number"),
            ("+1", "line 1 has \"+1\", which is not a whole number"),
            ("1 2", "line 1 has \"1 2\", which is not a whole number"),
            ("\x1b[2J\u{202e}\0", "line 1 has \"?[2J??\", which is not a whole number"),
            ("86400001", "line 1 has \"86400001\", which makes the period longer than a day"),
            (
                &"9".repeat(5000),
                "line 1 has \"9999999999999999...\", which makes the period longer than a day",
            ),
        ] {
            assert_eq!(refusal(text), problem);
        }
    }

    #[test]
    fn time_after_ten_million_is_refused() {
        let text = "1\n".repeat(MAX_OPPORTUNITIES + 1);
        assert_eq!(refusal(&text), "line 10000001 is past the limit of 10 million times");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn end_of_one_period_and_start_of_the_next_both_give_their_opportunities() {
        let trace = Trace::parse("0\n4\n10\n10").unwrap();
        let times = Vec::from_iter((0..9).map(|number| trace.time_of(number).as_millis()));
        assert_eq!(times, [0, 4, 10, 10, 10, 14, 20, 20, 20]);
        let before = |micros| trace.opportunities_before(Duration::from_micros(micros));
        assert_eq!([0, 1, 4000, 4001, 10_000, 10_001, 20_000].map(before), [0, 1, 1, 2, 2, 5, 6]);
    }
}

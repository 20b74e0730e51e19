//! Checks that the settings of an emulated network are within sensible ranges.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::error::excerpt;
use crate::{BitRate, Conditions, IpVersion, Trace};

const BITS_PER_SECOND: RangeInclusive<u64> = 8_000..=10_000_000_000;
const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_LOSS_PERCENT: f64 = 50.0;
const BURST: RangeInclusive<u32> = 1..=100;
const MTU: RangeInclusive<u32> = 576..=9000;
const IPV6_MIN_MTU: u32 = 1280;
const QUEUE: RangeInclusive<u32> = 4..=100_000;
const INITCWND: RangeInclusive<u32> = 1..=1000;
/// The allowed lengths of a congestion control's name. The kernel stores the name in 16 bytes,
/// including a terminating zero.
const CONGESTION_NAME_BYTES: RangeInclusive<usize> = 1..=15;

/// Identifies a field of [`Conditions`] that has a limited range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Setting {
    /// The rate toward the client: [`Conditions::bandwidth`], or the mean rate of
    /// [`Conditions::trace`].
    Bandwidth,
    /// The rate toward the server: [`Conditions::uplink`], or the mean rate of
    /// [`Conditions::uplink_trace`].
    Uplink,
    /// The round-trip time, [`Conditions::rtt`].
    Rtt,
    /// The variation in delay, [`Conditions::jitter`].
    Jitter,
    /// The probability of packet loss, [`Conditions::loss`].
    Loss,
    /// The mean length of a burst of losses, [`Conditions::burst`].
    Burst,
    /// The largest packet size, [`Conditions::mtu`].
    Mtu,
    /// The length of the link's queue, [`Conditions::queue`].
    Queue,
    /// The initial congestion window, [`Conditions::initcwnd`].
    Initcwnd,
    /// The client's initial congestion window, [`Conditions::client_initcwnd`].
    ClientInitcwnd,
    /// The name of the congestion control, [`Conditions::congestion`].
    Congestion,
}

/// The error that [`Conditions::validate`] returns for a setting that is out of range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting:?} {problem}; {allowed}")]
#[non_exhaustive]
pub struct Invalid {
    /// The first setting that was found to be out of range.
    pub setting: Setting,
    /// What is wrong, worded to follow the setting's name, as in "of 11s is out of range".
    pub problem: String,
    /// Advice that names the allowed values, as in "use 10s or less".
    pub allowed: String,
}

impl Conditions {
    /// Checks that every network setting, such as the MTU, is within its allowed range. Building an
    /// emulated network (a [`Path`](crate::Path)) does not run this check, so a program may go
    /// beyond the ranges.
    ///
    /// # Errors
    ///
    /// Reports the first setting that is out of range, in the order of [`Setting`].
    pub fn validate(&self) -> Result<(), Invalid> {
        Setting::Bandwidth.check_rate(self.trace.as_ref(), Some(self.bandwidth))?;
        Setting::Uplink.check_rate(self.uplink_trace.as_ref(), self.uplink)?;
        Setting::Rtt.check_time(self.rtt)?;
        Setting::Jitter.check_time(self.jitter)?;
        // With more jitter than this, some delays would have to be negative.
        if self.jitter > self.rtt / 2 {
            let problem = format!("of {:?} is too much for an rtt of {:?}", self.jitter, self.rtt);
            return Setting::Jitter.refuse(problem, "at most half of the rtt");
        }
        if self.loss.percent() > MAX_LOSS_PERCENT {
            let problem = format!("of {}% is out of range", self.loss.percent());
            return Setting::Loss.refuse(problem, &format!("{MAX_LOSS_PERCENT}% or less"));
        }
        Setting::Burst.check_count(self.burst, BURST)?;
        Setting::Mtu.check_count(self.mtu, MTU)?;
        if self.ip == IpVersion::V6 && self.mtu < IPV6_MIN_MTU {
            let problem = format!("of {} is too small for IPv6", self.mtu);
            return Setting::Mtu.refuse(problem, &format!("{IPV6_MIN_MTU} or more"));
        }
        Setting::Queue.check_count(self.queue, QUEUE)?;
        Setting::Initcwnd.check_count(self.initcwnd, INITCWND)?;
        if let Some(window) = self.client_initcwnd {
            Setting::ClientInitcwnd.check_count(window, INITCWND)?;
        }
        if !CONGESTION_NAME_BYTES.contains(&self.congestion.len())
            || !self.congestion.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            let problem = format!("{} is not a congestion control", excerpt(&self.congestion));
            return Setting::Congestion.refuse(problem, "a name such as \"cubic\" or \"bbr\"");
        }
        Ok(())
    }
}

impl Setting {
    /// Checks that one direction's rates are in range: first the mean rate of `trace`, and then
    /// `fixed`. A caller may have copied `fixed` from that mean, and the error should then blame
    /// the trace.
    fn check_rate(self, trace: Option<&Trace>, fixed: Option<BitRate>) -> Result<(), Invalid> {
        let outside = |rate: Option<BitRate>| {
            let bits = rate?.bits_per_second();
            (!BITS_PER_SECOND.contains(&bits)).then(|| with_unit(bits))
        };
        let range = || {
            let (least, most) = BITS_PER_SECOND.into_inner();
            format!("{} to {}", with_unit(least), with_unit(most))
        };
        if let Some(mean) = outside(trace.map(Trace::mean_rate)) {
            let problem = format!("has a mean rate of {mean}, which is out of range");
            return self.refuse(problem, &format!("a trace whose mean rate is {}", range()));
        }
        outside(fixed)
            .map_or(Ok(()), |rate| self.refuse(format!("of {rate} is out of range"), &range()))
    }

    fn check_time(self, time: Duration) -> Result<(), Invalid> {
        if time <= MAX_TIME {
            return Ok(());
        }
        self.refuse(format!("of {time:?} is out of range"), &format!("{MAX_TIME:?} or less"))
    }

    fn check_count(self, count: u32, range: RangeInclusive<u32>) -> Result<(), Invalid> {
        if range.contains(&count) {
            return Ok(());
        }
        let allowed = format!("a whole number from {} to {}", range.start(), range.end());
        self.refuse(format!("cannot be {count}"), &allowed)
    }

    fn refuse(self, problem: String, instead: &str) -> Result<(), Invalid> {
        Err(Invalid { setting: self, problem, allowed: format!("use {instead}") })
    }
}

/// Formats a rate with its unit, as in "7.999kbit". The number is not rounded, so that a rate just
/// past a limit does not look like the limit itself.
fn with_unit(bits_per_second: u64) -> String {
    let units = [(1_000_000_000, "gbit"), (1_000_000, "mbit"), (1000, "kbit")];
    let unit = units.into_iter().find(|&(size, _)| bits_per_second >= size);
    let (size, name) = unit.unwrap_or((1, "bit"));
    format!("{}{name}", bits_per_second as f64 / size as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Probability;

    fn rate(bits_per_second: u64) -> BitRate {
        BitRate::from_bits_per_second(bits_per_second).unwrap()
    }

    #[test]
    fn settings_at_their_limits_are_valid() {
        let least = Conditions {
            mtu: 576,
            queue: 4,
            initcwnd: 1,
            ..Conditions::new(rate(8000), Duration::ZERO)
        };
        let most = Conditions {
            jitter: Duration::from_secs(5),
            loss: Probability::from_percent(50.0).unwrap(),
            burst: 100,
            mtu: 9000,
            queue: 100_000,
            initcwnd: 1000,
            client_initcwnd: Some(1000),
            congestion: "a_name_15_bytes".into(),
            ..Conditions::new(rate(10_000_000_000), Duration::from_secs(10))
        };
        let ipv6 = Conditions { ip: IpVersion::V6, mtu: 1280, ..least.clone() };
        let traced = Conditions { trace: Trace::parse("1504").ok(), ..least.clone() };
        for conditions in [least, most, ipv6, traced] {
            assert_eq!(conditions.validate(), Ok(()));
        }
    }

    #[test]
    fn first_setting_past_a_limit_is_named_with_what_is_allowed() {
        let refuses = |spoil: fn(&mut Conditions), message: &str| {
            let mut conditions = Conditions::new(rate(1_000_000), Duration::from_millis(35));
            spoil(&mut conditions);
            assert_eq!(conditions.validate().unwrap_err().to_string(), message);
        };
        refuses(
            |path| (path.bandwidth, path.queue) = (rate(7999), 0),
            "Bandwidth of 7.999kbit is out of range; use 8kbit to 10gbit",
        );
        refuses(
            |path| path.uplink = Some(rate(10_000_000_001)),
            "Uplink of 10.000000001gbit is out of range; use 8kbit to 10gbit",
        );
        refuses(
            |path| path.trace = Trace::parse("2000").ok(),
            "Bandwidth has a mean rate of 6.016kbit, which is out of range; \
             use a trace whose mean rate is 8kbit to 10gbit",
        );
        refuses(
            |path| path.uplink_trace = Trace::parse("32000").ok(),
            "Uplink has a mean rate of 376bit, which is out of range; \
             use a trace whose mean rate is 8kbit to 10gbit",
        );
        refuses(
            |path| path.rtt = Duration::from_secs(11),
            "Rtt of 11s is out of range; use 10s or less",
        );
        refuses(
            |path| path.jitter = Duration::from_millis(18),
            "Jitter of 18ms is too much for an rtt of 35ms; use at most half of the rtt",
        );
        refuses(
            |path| path.loss = Probability::from_percent(50.1).unwrap(),
            "Loss of 50.1% is out of range; use 50% or less",
        );
        refuses(|path| path.burst = 0, "Burst cannot be 0; use a whole number from 1 to 100");
        refuses(|path| path.mtu = 100, "Mtu cannot be 100; use a whole number from 576 to 9000");
        refuses(
            |path| (path.ip, path.mtu) = (IpVersion::V6, 1279),
            "Mtu of 1279 is too small for IPv6; use 1280 or more",
        );
        refuses(|path| path.queue = 3, "Queue cannot be 3; use a whole number from 4 to 100000");
        refuses(
            |path| path.initcwnd = 1001,
            "Initcwnd cannot be 1001; use a whole number from 1 to 1000",
        );
        refuses(
            |path| path.client_initcwnd = Some(0),
            "ClientInitcwnd cannot be 0; use a whole number from 1 to 1000",
        );
        refuses(
            |path| path.congestion = "a b".into(),
            "Congestion \"a b\" is not a congestion control; use a name such as \"cubic\" or \"bbr\"",
        );
    }
}

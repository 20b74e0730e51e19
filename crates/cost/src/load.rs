//! Measures the CPU time that the server spends, and the bytes that it sends, per handshake with
//! each post-quantum option, such as ML-DSA-44 certificates.

use std::time::{Duration, Instant};

use keyshare_basics::cpu_name;
use keyshare_endpoint::{HandshakePlan, HandshakeTimer, Keys};
use miette::Result;
use serde::Serialize;

use crate::variant::Variant;
use crate::{Plan, Question, Step};

/// The most batches of handshakes that are timed for each TLS configuration. ML-DSA signing retries
/// a random number of times, so a stable mean needs many handshakes.
const MAX_BATCHES: u32 = 50;
const MIN_BATCHES: u32 = 3;
const HANDSHAKES_PER_BATCH: u32 = 10;
/// The time after which no further batch starts, provided that `MIN_BATCHES` have run.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const MILLION: f64 = 1e6;

/// The server's mean CPU time per handshake with each post-quantum option (such as ML-DSA-44
/// certificates), measured on this machine.
#[derive(Clone, Debug, Serialize)]
pub struct CpuTimes {
    /// The model name of the CPU on which the times were measured.
    pub name: String,
    /// How many full handshakes were timed for each TLS configuration. Equally many resumed
    /// handshakes were timed.
    pub handshakes: u32,
    /// The mean CPU time of a full and of a resumed handshake, for each post-quantum option (such
    /// as ML-DSA-44 certificates) whose chain is small enough to send.
    #[serde(skip)]
    means: Vec<(Step, [Duration; 2])>,
}

/// The CPU time that the server spends on a handshake, and the bytes that it sends. Means are
/// weighted by the shares of full and resumed handshakes. CPU times are `None` if not measured.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ServerLoad {
    /// The server's mean CPU time for one handshake, in microseconds.
    pub server_cpu_us: Option<f64>,
    /// The server's CPU time for a full handshake, in microseconds.
    pub server_cpu_full_us: Option<f64>,
    /// The server's CPU time for a resumed handshake, in microseconds.
    pub server_cpu_resumed_us: Option<f64>,
    /// The server's CPU time for a million handshakes, in seconds of one core.
    pub server_cpu_seconds_per_million: Option<f64>,
    /// The mean number of bytes of TLS that the server sends in one handshake.
    pub egress_bytes: u64,
    /// The number of bytes of TLS that the server sends in a million handshakes.
    pub egress_bytes_per_million: u64,
}

impl Plan {
    /// Measures the server's CPU time per handshake with each post-quantum option, such as
    /// ML-DSA-44 certificates. The options take turns, so that a change in the machine's speed
    /// affects all of them equally.
    pub fn time_cpu(&self, keys: &Keys) -> Result<CpuTimes> {
        let Question { chain, client_chain, scts, .. } = &self.question;
        let mut timers = Vec::new();
        for step in Step::ALL.into_iter().filter(|&step| self.is_sendable(self.step(step))) {
            let server = chain.stand_in(step.migration(*scts), keys)?;
            let client = client_chain.as_ref();
            let client = client.map(|chain| chain.stand_in(step.client_migration(*scts), keys));
            let timer = HandshakeTimer::new(step.group(), &server, client.transpose()?.as_ref())?;
            timers.push((step, timer, [Duration::ZERO; 2]));
        }
        let (start, mut batches) = (Instant::now(), 0);
        while batches < MIN_BATCHES || (batches < MAX_BATCHES && start.elapsed() < TIME_LIMIT) {
            for (_, timer, sums) in &mut timers {
                // The first pair of handshakes in a batch is a warm-up, since its cost depends on
                // what the previous step left in the CPU's caches.
                timer.time_full_and_resumed()?;
                for _ in 0..HANDSHAKES_PER_BATCH {
                    let [full, resumed] = timer.time_full_and_resumed()?;
                    *sums = [sums[0] + full, sums[1] + resumed];
                }
            }
            batches += 1;
        }
        let handshakes = batches * HANDSHAKES_PER_BATCH;
        let means = timers.iter().map(|(step, _, sums)| (*step, sums.map(|sum| sum / handshakes)));
        Ok(CpuTimes { name: cpu_name(), handshakes, means: means.collect() })
    }

    /// Returns the server's CPU time and bytes sent per handshake with the TLS configuration
    /// `variant`. `flight_bytes` is the size of the server's flight in a full handshake. No CPU
    /// time is given for a configuration with a mitigation, such as certificate compression.
    pub(crate) fn load(
        &self,
        cpu: Option<&CpuTimes>,
        variant: &Variant,
        flight_bytes: u64,
    ) -> ServerLoad {
        let share = if variant.resumes { 0.0 } else { self.question.audience.resumed_share() };
        let mean = |[full, resumed]: [f64; 2]| (1.0 - share) * full + share * resumed;
        let resumed =
            HandshakePlan { resumption: true, ..variant.handshake(self.question.protocol) };
        let egress = mean([flight_bytes as f64, resumed.flights().server as f64]);

        let mut means = cpu.iter().filter(|_| variant.remedy.is_none()).flat_map(|cpu| &cpu.means);
        let own = means.find(|(step, _)| *step == variant.step);
        let microseconds = own.map(|(_, times)| times.map(|time| time.as_secs_f64() * MILLION));
        let rounded = |pick: &dyn Fn([f64; 2]) -> f64| {
            microseconds.map(|times| (pick(times) * 10.0).round() / 10.0)
        };
        ServerLoad {
            server_cpu_us: rounded(&mean),
            server_cpu_full_us: rounded(&|[full, _]| full),
            server_cpu_resumed_us: rounded(&|[_, resumed]| resumed),
            // A million times one microsecond is one second.
            server_cpu_seconds_per_million: rounded(&mean),
            egress_bytes: egress.round() as u64,
            egress_bytes_per_million: (egress * MILLION).round() as u64,
        }
    }
}

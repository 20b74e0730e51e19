//! What each step's handshakes cost the server, in CPU time and in bytes sent.

use std::time::{Duration, Instant};

use keyshare_basics::cpu_name;
use keyshare_endpoint::{HandshakePlan, HandshakeTimer, Keys};
use miette::Result;
use serde::Serialize;

use crate::variant::Variant;
use crate::{Plan, Question, Step};

/// ML-DSA tries again a random number of times for each signature, so its mean needs many.
const MOST_ROUNDS: u32 = 50;
const LEAST_ROUNDS: u32 = 3;
const VISITS_PER_ROUND: u32 = 10;
/// A slow machine stops after this long, once it has the least number of rounds.
const TIME_ALLOWED: Duration = Duration::from_secs(2);
const MILLION: f64 = 1e6;

/// The server's CPU time for each step's handshakes on this machine.
#[derive(Clone, Debug, Serialize)]
pub struct CpuTimes {
    /// The model of the CPU.
    pub name: String,
    /// How many handshakes of each kind a time is the mean of.
    pub handshakes: u32,
    /// Each step that could be timed, with the means of a full and of a resumed handshake.
    #[serde(skip)]
    means: Vec<(Step, [Duration; 2])>,
}

/// What one handshake costs the server. Means are over new and returning clients.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ServerLoad {
    /// The mean CPU time, in microseconds.
    pub server_cpu_us: Option<f64>,
    /// The CPU time for a new client.
    pub server_cpu_full_us: Option<f64>,
    /// The CPU time for a client that resumes.
    pub server_cpu_resumed_us: Option<f64>,
    /// The seconds of one core that a million connections take.
    pub server_cpu_seconds_per_million: Option<f64>,
    /// The mean bytes of TLS that the server sends.
    pub egress_bytes: u64,
    /// The same for a million connections.
    pub egress_bytes_per_million: u64,
}

impl Plan {
    /// Times real handshakes of each step. The steps take turns, so that a change in the machine's
    /// speed falls on all of them alike.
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
        let (start, mut rounds) = (Instant::now(), 0);
        while rounds < LEAST_ROUNDS || (rounds < MOST_ROUNDS && start.elapsed() < TIME_ALLOWED) {
            for (_, timer, sums) in &mut timers {
                // A step's first visit is not counted, since its cost depends on what the step
                // before it left in the caches.
                timer.visit_twice()?;
                for _ in 0..VISITS_PER_ROUND {
                    let [full, resumed] = timer.visit_twice()?;
                    *sums = [sums[0] + full, sums[1] + resumed];
                }
            }
            rounds += 1;
        }
        let handshakes = rounds * VISITS_PER_ROUND;
        let means = timers.iter().map(|(step, _, sums)| (*step, sums.map(|sum| sum / handshakes)));
        Ok(CpuTimes { name: cpu_name(), handshakes, means: means.collect() })
    }

    /// `flight_bytes` is what the server sends to a new client. CPU time is known only for a step
    /// with no remedy.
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

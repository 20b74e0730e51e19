//! The steps of a migration, and the remedies that are worth measuring.

use std::path::Path;
use std::time::Duration;

use keyshare_endpoint::{Handshake, Shape, milliseconds};
use keyshare_lab::record::ScenarioRecord;
use keyshare_lab::{ResultsFolder, Scenario};
use miette::Result;
use serde::Serialize;

use crate::window::{segments, waits};

/// The scenario, from which the user can go on.
pub const SCENARIO_FILE: &str = "scenario.toml";
/// The user's certificates, which it names.
const CERTIFICATES_FILE: &str = "certificates.pem";

const HYBRID: &str = "X25519MLKEM768";
/// Each with its group, and the algorithm of its chain if that is not today's.
pub(crate) const STEPS: [(&str, &str, Option<&str>); 5] = [
    ("today", "X25519", None),
    ("hybrid", HYBRID, None),
    ("ML-DSA-44", HYBRID, Some("ml-dsa-44")),
    ("ML-DSA-65", HYBRID, Some("ml-dsa-65")),
    ("ML-DSA-87", HYBRID, Some("ml-dsa-87")),
];

/// One service.
pub struct Question {
    /// Its certificates.
    pub chain: Shape,
    /// Toward the client.
    pub bandwidth_bps: u64,
    /// Toward the server.
    pub uplink_bps: u64,
    /// The round trip.
    pub rtt: Duration,
    /// Each way.
    pub loss_percent: f64,
    /// In segments.
    pub initcwnd: u32,
    /// Of a typical body.
    pub response_bytes: u64,
    /// Connections for each figure.
    pub samples: u32,
}

/// A way to win a round trip back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// A larger initial window.
    Initcwnd,
    /// The next ML-DSA level that fits, or else the smallest.
    SmallerLevel,
    /// The leaf alone.
    NoIntermediate,
    /// Certificates compressed with Brotli.
    Compression,
    /// A session resumed, with no certificates.
    Resumption,
}

/// One `[[tls]]`.
#[derive(Clone, Copy)]
pub(crate) struct Variant {
    pub(crate) step: usize,
    pub(crate) remedy: Option<Remedy>,
}

/// What to measure, with the sizes that a rehearsal gave.
pub struct Plan {
    pub(crate) question: Question,
    /// The steps come first.
    pub(crate) variants: Vec<(Variant, Handshake)>,
    /// That of the second network, if any step needs one.
    pub(crate) larger_initcwnd: Option<u32>,
    pub(crate) record: ScenarioRecord,
    /// The scenario, which is saved in the folder too.
    pub scenario: Scenario,
}

impl Plan {
    /// Makes a handshake of each kind on loopback, to see which steps outgrow the window.
    pub fn new(question: Question, folder: &ResultsFolder) -> Result<Self> {
        folder.keep_or_write(CERTIFICATES_FILE, &question.chain.to_pem())?;
        let origin = folder.path().join(SCENARIO_FILE);
        let mut remedies = vec![Remedy::Compression, Remedy::Resumption];
        if question.chain.depth() > 1 {
            remedies.insert(0, Remedy::NoIntermediate);
        }
        let steps = (0..STEPS.len()).map(|step| Variant { step, remedy: None });
        let remedied = (1..STEPS.len()).flat_map(|step| {
            remedies.iter().map(move |&remedy| Variant { step, remedy: Some(remedy) })
        });
        let candidates = Vec::from_iter(steps.chain(remedied));
        let sizes = keyshare_lab::rehearse(&question.scenario(&candidates, None, &origin)?.1)?;

        let waited = |step: usize| predicted_waits(&sizes[step], question.initcwnd);
        let costs_more = |step| waited(step) > waited(0);
        let largest = (0..STEPS.len())
            .filter(|&step| costs_more(step))
            .map(|step| sizes[step].handshake_bytes_received)
            .max();
        let larger_initcwnd = largest.map(|bytes| segments(bytes).next_multiple_of(10) as u32);
        let variants = candidates.iter().copied().zip(sizes.iter().cloned());
        let variants = Vec::from_iter(
            variants.filter(|(variant, _)| variant.remedy.is_none() || costs_more(variant.step)),
        );

        let chosen = Vec::from_iter(variants.iter().map(|(variant, _)| *variant));
        let (text, scenario) = question.scenario(&chosen, larger_initcwnd, &origin)?;
        folder.keep_or_write(SCENARIO_FILE, &text)?;
        Ok(Self { question, variants, larger_initcwnd, record: scenario.record(), scenario })
    }
}

/// In both directions. The client's last flight is small, and does not count.
pub(crate) fn predicted_waits(sizes: &Handshake, initcwnd: u32) -> usize {
    waits(client_hello_bytes(sizes), initcwnd) + waits(sizes.handshake_bytes_received, initcwnd)
}

pub(crate) fn client_hello_bytes(sizes: &Handshake) -> u64 {
    /// ChangeCipherSpec, and Finished with SHA-384.
    const LAST_FLIGHT_BYTES: u64 = 80;
    sizes.handshake_bytes_sent.saturating_sub(LAST_FLIGHT_BYTES)
}

impl Question {
    fn scenario(
        &self,
        variants: &[Variant],
        larger_initcwnd: Option<u32>,
        origin: &Path,
    ) -> Result<(String, Scenario)> {
        let Self { loss_percent, response_bytes, samples, .. } = self;
        let [bandwidth, uplink] =
            [self.bandwidth_bps, self.uplink_bps].map(|rate| rate as f64 / 1e6);
        let uplink = if uplink == bandwidth {
            String::new()
        } else {
            format!("uplink = \"{uplink}mbit\"\n")
        };
        let initcwnd = Vec::from_iter([self.initcwnd].into_iter().chain(larger_initcwnd));
        let head = format!(
            "# Written by `keyshare cost`. Change a copy, and run it with\n\
             # `keyshare lab run FILE --out DIR`. The keys are in docs/scenarios.md.\n\
             name = \"cost\"\nsamples = {samples}\n\n\
             [network]\nbandwidth = \"{bandwidth}mbit\"\n{uplink}rtt = \"{}ms\"\n\
             loss = \"{loss_percent}%\"\ninitcwnd = {initcwnd:?}\n\n\
             [transfer]\nresponse = \"{response_bytes}B\"\n",
            milliseconds(self.rtt)
        );
        let text = variants.iter().fold(head, |text, variant| text + &variant.table());
        Scenario::from_text(&text, origin).map(|scenario| (text, scenario))
    }
}

impl Variant {
    fn table(self) -> String {
        let (name, group, algorithm) = STEPS[self.step];
        let algorithm =
            algorithm.map(|name| format!(", algorithm = \"{name}\"")).unwrap_or_default();
        let (suffix, in_chain, line) = match self.remedy {
            Some(Remedy::NoIntermediate) => (", leaf only", ", send_intermediates = false", ""),
            Some(Remedy::Compression) => (", compressed", "", "compression = \"brotli\"\n"),
            Some(Remedy::Resumption) => (", resumed", "", "resumption = true\n"),
            _ => ("", "", ""),
        };
        format!(
            "\n[[tls]]\nname = \"{name}{suffix}\"\ngroup = \"{group}\"\n\
             chain = {{ like = \"{CERTIFICATES_FILE}\"{algorithm}{in_chain} }}\n{line}"
        )
    }
}

//! Divides the measurements of `keyshare cost` into runs of the network lab, and decides which TLS
//! configurations and response sizes each run times, and with how many connections.

use keyshare_endpoint::MAX_CHAIN_BYTES;
use keyshare_lab::samples_for_mixture;
use keyshare_netsim::{Conditions, Probability};

use crate::other_windows::with_windows;
use crate::variant::Variant;
use crate::{Plan, Remedy, Step};

/// How many connections are timed by default for each TLS configuration on a network without packet
/// loss. Nine is the fewest with which a single outlier cannot widen the confidence interval of the
/// median.
const SAMPLES: u32 = 9;
/// How many connections are timed by default for each TLS configuration on a network with packet
/// loss, where times vary far more than without it.
const SAMPLES_WITH_LOSS: u32 = 41;
/// With `--audience` or `--resumed`, the fewest connections that are timed by default on any one
/// network. With fewer, even that network's median would have no confidence interval.
const MIN_SAMPLES_IN_A_MIX: u32 = 6;

/// The response sizes that are timed besides the user's. They represent an API call, a small page
/// and a large page.
const OTHER_RESPONSE_BYTES: [u64; 3] = [2 << 10, 16 << 10, 200 << 10];
/// `keyshare cost` times a few response sizes besides the user's. It skips any that would take
/// longer than this to send, so that the command finishes sooner.
const LONGEST_OTHER_RESPONSE_SECONDS: u64 = 4;

/// One of the kinds of lab scenario that `keyshare cost` runs. A single scenario would time every
/// combination of TLS configuration, initial window and response size, and only a few are needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Experiment {
    /// Times each post-quantum option, such as ML-DSA-44 certificates, by itself and with each
    /// mitigation that changes the handshake's messages, such as certificate compression.
    Steps,
    /// Uses a larger initcwnd to time the service's current configuration, and each post-quantum
    /// configuration whose handshake overflows the user's initial window.
    LargerWindow,
    /// Times each post-quantum option (such as ML-DSA-44 certificates) with response sizes other
    /// than that of `--response`. This is skipped if the user gave `--audience` or `--resumed`.
    ResponseSizes,
}

/// One of the lab runs that `keyshare cost` makes: one kind of scenario on one client network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// The experiment, which decides what this lab run times.
    pub experiment: Experiment,
    /// The index of this run's network among the clients' networks, counted from 0.
    pub network: usize,
}

impl Part {
    /// The one run of the network lab that `keyshare cost` always needs. It times each post-quantum
    /// option (such as ML-DSA-44 certificates) on the first of the clients' networks.
    pub const FIRST: Self = Self { experiment: Experiment::Steps, network: 0 };

    /// Returns the name of this lab run's scenario file, such as `scenario-2.toml`.
    pub fn file(self) -> String {
        let (stem, _) = self.stems();
        format!("{stem}{}.toml", self.suffix())
    }

    /// Returns the name of the subfolder for this lab run's results. The results are kept apart so
    /// that `keyshare lab report` does not overwrite the page that `keyshare cost` wrote.
    pub fn folder(self) -> String {
        let (_, stem) = self.stems();
        format!("{stem}{}", self.suffix())
    }

    fn stems(self) -> (&'static str, &'static str) {
        match self.experiment {
            Experiment::Steps => ("scenario", "lab"),
            Experiment::LargerWindow => ("larger-window", "lab-larger-window"),
            Experiment::ResponseSizes => ("response-sizes", "lab-response-sizes"),
        }
    }

    fn suffix(self) -> String {
        if self.network == 0 { String::new() } else { format!("-{}", self.network + 1) }
    }
}

impl Plan {
    /// Returns the runs of the network lab that `keyshare cost` needs: one for each kind of
    /// scenario on each client network, except those that would have nothing to time.
    pub(crate) fn parts(&self) -> Vec<Part> {
        use Experiment::{LargerWindow, ResponseSizes, Steps};
        let on = |network| {
            [Steps, LargerWindow, ResponseSizes].map(|experiment| Part { experiment, network })
        };
        let has_work = |&part: &Part| {
            !self.variants_in(part.experiment).is_empty() && !self.responses_in(part).is_empty()
        };
        (0..self.question.audience.members.len()).flat_map(on).filter(has_work).collect()
    }

    /// Returns whether the reported times combine several kinds of client, each weighted by its
    /// share. That is so with `--audience` (a list of client networks) or `--resumed` (the share of
    /// clients that resume a session).
    pub fn is_mixed(&self) -> bool {
        self.question.audience.is_mixed()
    }

    /// Returns whether the lab run `part` must capture packets. A run that only varies the response
    /// size need not, because that size does not affect the handshake. With `--audience` or
    /// `--resumed`, the runs with a larger initial window are not captured either, to save time.
    pub fn needs_packets(&self, part: Part) -> bool {
        match part.experiment {
            Experiment::Steps => true,
            Experiment::LargerWindow => !self.is_mixed(),
            Experiment::ResponseSizes => false,
        }
    }

    /// Splits the connections that use the TLS configuration `variant` into full and resumed
    /// handshakes. Returns each kind's share (0 to 1) and the configuration that measures it. A
    /// kind with a share of zero is left out.
    pub(crate) fn handshake_mix<'a>(&'a self, variant: &'a Variant) -> Vec<(f64, &'a Variant)> {
        let audience = &self.question.audience;
        let returning = self.returning.iter().find(|one| one.is_resumption_of(variant));
        let Some(returning) = returning else { return vec![(1.0, variant)] };
        let resumed = if variant.resumes { 1.0 } else { audience.resumed_share() };
        let both = [(1.0 - resumed, variant), (resumed, returning)];
        both.into_iter().filter(|(share, _)| *share > 0.0).collect()
    }

    pub(crate) fn variants_in(&self, experiment: Experiment) -> Vec<&Variant> {
        let wanted = match (experiment, self.is_mixed()) {
            (Experiment::Steps, false) => Vec::from_iter(&self.variants),
            (Experiment::Steps, true) => {
                self.variants.iter().filter(|one| self.is_worth_timing(one)).collect()
            }
            (Experiment::ResponseSizes, false) => Step::ALL.map(|step| self.step(step)).into(),
            (Experiment::LargerWindow, _) if self.larger_windows.is_some() => {
                let later = self.overflowing().filter(|&step| step != Step::Today);
                let steps = [Step::Today].into_iter().chain(later);
                steps.filter_map(|step| self.find(step, self.remedy_with_larger_window())).collect()
            }
            _ => Vec::new(),
        };
        let sendable = wanted.into_iter().filter(|variant| self.is_sendable(variant));
        let mut all: Vec<&Variant> = Vec::new();
        for (_, handshake) in sendable.flat_map(|variant| self.handshake_mix(variant)) {
            if all.iter().all(|known| known.name() != handshake.name()) {
                all.push(handshake);
            }
        }
        all
    }

    /// Returns whether to time the TLS configuration `variant` under `--audience` or `--resumed`,
    /// which need many connections per configuration. One with a mitigation, such as certificate
    /// compression, is timed only if it is predicted to need no extra round trip. The service's
    /// current configuration is then timed with that mitigation too, for comparison.
    fn is_worth_timing(&self, variant: &Variant) -> bool {
        let works = |one: &Variant| {
            self.predict(one, self.question.audience.shortest_rtt_path()).round_trips == 0
        };
        match (variant.remedy, variant.step) {
            (None, _) => true,
            (remedy, Step::Today) => {
                self.overflowing().filter_map(|step| self.find(step, remedy)).any(works)
            }
            _ => works(variant),
        }
    }

    pub(crate) fn path_in(&self, part: Part) -> Conditions {
        let path = &self.question.audience.members[part.network].path;
        match self.larger_windows.filter(|_| part.experiment == Experiment::LargerWindow) {
            Some(windows) => with_windows(path, windows),
            None => path.clone(),
        }
    }

    pub(crate) fn responses_in(&self, part: Part) -> Vec<u64> {
        let asked = self.question.response_bytes;
        if part.experiment != Experiment::ResponseSizes {
            return vec![asked];
        }
        let rate = self.path_in(part).bandwidth.bits_per_second();
        let most = LONGEST_OTHER_RESPONSE_SECONDS * rate / 8;
        OTHER_RESPONSE_BYTES.into_iter().filter(|&bytes| bytes != asked && bytes <= most).collect()
    }

    /// Returns, for each client network, how many connections are timed per TLS configuration.
    pub(crate) fn samples(&self) -> Vec<u32> {
        let audience = &self.question.audience;
        if let Some(chosen) = self.question.samples {
            return vec![chosen; audience.members.len()];
        }
        if !audience.is_mixed() {
            let is_lossy = audience.shortest_rtt_path().loss > Probability::NEVER;
            return vec![if is_lossy { SAMPLES_WITH_LOSS } else { SAMPLES }];
        }
        let shares = Vec::from_iter(audience.members.iter().map(|member| member.share));
        samples_for_mixture(&shares, 95, MIN_SAMPLES_IN_A_MIX)
    }

    /// Returns whether the certificate chains of the TLS configuration `variant` are small enough
    /// for a real handshake. rustls refuses a chain near 64 KB, so the cost of a larger one is only
    /// predicted.
    pub(crate) fn is_sendable(&self, variant: &Variant) -> bool {
        // The lab makes the whole chain even for a server that sends only its leaf.
        let whole = match variant.remedy {
            Some(Remedy::NoIntermediate) => self.step(variant.step),
            _ => variant,
        };
        let mut chains = whole.client.iter().chain([&whole.server]);
        variant.step == Step::Today
            || chains.all(|chain| chain.stapled_chain_bytes() <= MAX_CHAIN_BYTES)
    }
}

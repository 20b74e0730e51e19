//! Divides the timing of a plan into runs of the lab, and settles what each of them samples.

use keyshare_endpoint::MAX_CHAIN_BYTES;
use keyshare_lab::samples_for_mixture;
use keyshare_netsim::{Conditions, Probability};

use crate::plan::with_windows;
use crate::variant::Variant;
use crate::{Plan, Remedy, Step};

/// This is the fewest with which one stray sample cannot widen a median's interval.
const SAMPLES: u32 = 9;
/// Under loss, times spread far more.
const SAMPLES_WITH_LOSS: u32 = 41;
/// With fewer, even the median of a network of a mix would have no interval.
const LEAST_SAMPLES_IN_A_MIX: u32 = 6;

/// These stand for a call to an API, a small page and a large one.
const OTHER_RESPONSE_BYTES: [u64; 3] = [2 << 10, 16 << 10, 200 << 10];
/// A size that takes longer than this to send would hold the whole answer up.
const LONGEST_OTHER_RESPONSE_SECONDS: u64 = 4;

/// One of the scenarios of a plan. They are apart because a scenario times every combination of
/// its settings, and the answer needs only a few of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Experiment {
    /// Times each step, and each remedy that changes what is sent.
    Steps,
    /// Times today's chain, and each step that overflows, with a larger initcwnd.
    LargerWindow,
    /// Times each step with other sizes of response, unless the audience is a mix.
    ResponseSizes,
}

/// One experiment on one network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// What it times.
    pub experiment: Experiment,
    /// The network's place in the audience, counted from 0.
    pub network: usize,
}

impl Part {
    /// The part that every plan has.
    pub const FIRST: Self = Self { experiment: Experiment::Steps, network: 0 };

    /// The name of its scenario's file.
    pub fn file(self) -> String {
        let (stem, _) = self.stems();
        format!("{stem}{}.toml", self.suffix())
    }

    /// The folder for the lab's results, which is apart so that `lab report` leaves our page alone.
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
    /// Every part that has something to time.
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

    /// Whether times are weighted over several kinds of connection.
    pub fn is_mixed(&self) -> bool {
        self.question.audience.is_mixed()
    }

    /// Whether the answer needs the packets of a part's median connections. The size of a response
    /// changes nothing in a handshake, and a mix leaves no time to capture the larger window.
    pub fn needs_packets(&self, part: Part) -> bool {
        match part.experiment {
            Experiment::Steps => true,
            Experiment::LargerWindow => !self.is_mixed(),
            Experiment::ResponseSizes => false,
        }
    }

    /// The kinds of handshake that clients make with a variant, each after its share of them.
    pub(crate) fn visits<'a>(&'a self, variant: &'a Variant) -> Vec<(f64, &'a Variant)> {
        let audience = &self.question.audience;
        let returning = self.returning.iter().find(|one| one.is_return_of(variant));
        let Some(returning) = returning else { return vec![(1.0, variant)] };
        let resumed = if variant.resumes { 1.0 } else { audience.resumed_share() };
        let both = [(1.0 - resumed, variant), (resumed, returning)];
        both.into_iter().filter(|(share, _)| *share > 0.0).collect()
    }

    pub(crate) fn variants_in(&self, experiment: Experiment) -> Vec<&Variant> {
        let wanted = match (experiment, self.is_mixed()) {
            (Experiment::Steps, false) => Vec::from_iter(&self.variants),
            (Experiment::Steps, true) => {
                self.variants.iter().filter(|one| self.is_promising(one)).collect()
            }
            (Experiment::ResponseSizes, false) => Step::ALL.map(|step| self.step(step)).into(),
            (Experiment::LargerWindow, _) if self.larger_windows.is_some() => {
                let later = self.overflowing().filter(|&step| step != Step::Today);
                let steps = [Step::Today].into_iter().chain(later);
                steps
                    .filter_map(|step| self.find(step, self.companion_of_larger_window()))
                    .collect()
            }
            _ => Vec::new(),
        };
        let sendable = wanted.into_iter().filter(|variant| self.is_sendable(variant));
        let mut all: Vec<&Variant> = Vec::new();
        for (_, visit) in sendable.flat_map(|variant| self.visits(variant)) {
            if all.iter().all(|known| known.name() != visit.name()) {
                all.push(visit);
            }
        }
        all
    }

    /// A mix takes many samples of each variant, so it leaves out the remedies whose sizes show
    /// that they do not work. Today's chain takes any remedy that works for a later step.
    fn is_promising(&self, variant: &Variant) -> bool {
        let works =
            |one: &Variant| self.predict(one, self.question.audience.tightest()).round_trips == 0;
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

    /// How many connections of each variant are timed on each network.
    pub(crate) fn samples(&self) -> Vec<u32> {
        let audience = &self.question.audience;
        if let Some(chosen) = self.question.samples {
            return vec![chosen; audience.members.len()];
        }
        if !audience.is_mixed() {
            let is_lossy = audience.tightest().loss > Probability::NEVER;
            return vec![if is_lossy { SAMPLES_WITH_LOSS } else { SAMPLES }];
        }
        let shares = Vec::from_iter(audience.members.iter().map(|member| member.share));
        samples_for_mixture(&shares, 95, LEAST_SAMPLES_IN_A_MIX)
    }

    /// rustls refuses a chain near 64 KB, so a step that outgrows that is predicted and not timed.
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

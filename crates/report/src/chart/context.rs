//! Holds what every chart needs to know about the lab run that is being charted.

use keyshare_endpoint::Protocol;
use keyshare_lab::{Comparison, Summary};

use super::figure::MAX_SERIES;
use crate::families::Family;
use crate::names::Names;
use crate::selection::{Percentile, has_random_delays, most_samples};
use crate::words;

/// The most emulated networks that get their own charts. More would make the page too large for a
/// browser.
pub(super) const MAX_PATHS: usize = 24;

/// A lab run's results and names, with the choices that all of its charts share.
pub(super) struct Context<'a> {
    pub(super) summary: &'a Summary,
    pub(super) names: &'a Names<'a>,
    /// The indexes of the scenario's TLS configurations that are drawn, baseline first. A
    /// configuration's position in this list decides its colour in every chart.
    pub(super) variants: Vec<usize>,
    /// The high percentile that represents slow connections. It is `None` if no emulated network
    /// delays connections at random, or if there are too few samples.
    pub(super) tail: Option<Percentile>,
    first_protocol: Option<Protocol>,
}

impl<'a> Context<'a> {
    pub(super) fn new(summary: &'a Summary, names: &'a Names<'a>) -> Self {
        let (count, has_sweep) =
            (names.variants.len(), names.families.iter().any(Family::is_sweep));
        // If a sweep has more chain sizes than a chart has series, evenly spaced ones are drawn,
        // because the first few would all look the same.
        let variant = |place: usize| match has_sweep && count > MAX_SERIES {
            true => place * (count - 1) / (MAX_SERIES - 1),
            false => place,
        };
        let has_tails = summary.comparisons.iter().any(|one| has_random_delays(summary, one));
        Self {
            summary,
            names,
            variants: (0..count.min(MAX_SERIES)).map(variant).collect(),
            tail: Percentile::tail(most_samples(summary)).filter(|_| has_tails),
            first_protocol: summary.comparisons.iter().map(|one| one.transfer.protocol).min(),
        }
    }

    pub(super) fn paths(
        &self,
    ) -> impl Iterator<Item = (usize, &'a [Comparison])> + Clone + use<'a> {
        self.summary.paths().take(MAX_PATHS)
    }

    /// Returns the TLS configurations that are drawn. Each pair holds the index of a colour and
    /// marker, and then the configuration's index in the scenario.
    pub(super) fn styled_variants(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.variants.iter().copied().enumerate()
    }

    /// Returns the footnotes for a chart of these TLS configurations. The only footnote is for a
    /// configuration that imitates an algorithm, by sending padding of the real size.
    pub(super) fn notes<'b>(&self, variants: impl IntoIterator<Item = &'b usize>) -> Vec<String> {
        let mut records =
            variants.into_iter().map(|&variant| &self.summary.run.scenario.tls[variant]);
        Vec::from_iter(records.any(words::is_size_only).then(|| words::SIZE_ONLY_NOTE.into()))
    }

    /// Returns the suffix for the file name of a chart about `protocol`, such as `-http3`. The
    /// oldest HTTP version in the run has no suffix, so that its charts keep the names that earlier
    /// releases gave them.
    pub(super) fn file_suffix(&self, protocol: Protocol) -> String {
        match Some(protocol) == self.first_protocol {
            true => String::new(),
            false => format!("-{}", protocol.name()),
        }
    }

    /// Appends the protocol to a chart's subtitle, unless the whole run uses HTTP/1.1.
    pub(super) fn with_protocol(&self, subtitle: String, protocol: Protocol) -> String {
        let name = self.names.transfers.protocol(protocol);
        name.into_iter().fold(subtitle, |subtitle, name| format!("{subtitle}, {}", name.text))
    }

    /// Appends "compared with" and the name of the baseline TLS configuration to a chart's
    /// subtitle, if the run has more than one configuration.
    pub(super) fn with_baseline(&self, subtitle: String) -> String {
        match &self.names.variants[..] {
            [baseline, _, ..] => format!("{subtitle}; compared with {baseline}"),
            _ => subtitle,
        }
    }
}

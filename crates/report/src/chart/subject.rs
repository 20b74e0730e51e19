//! The run that is being charted, and the variants that its charts have room for.

use keyshare_endpoint::Protocol;
use keyshare_lab::{Comparison, Summary};

use super::figure::MAX_SERIES;
use crate::families::Family;
use crate::figures::{Percentile, is_unsteady, most_samples};
use crate::names::Names;
use crate::words;

/// More would make a page that no browser opens gladly.
pub(super) const MAX_PATHS: usize = 24;

pub(super) struct Subject<'a> {
    pub(super) summary: &'a Summary,
    pub(super) names: &'a Names<'a>,
    /// The baseline is first. A variant's place here picks its colour in every chart.
    pub(super) variants: Vec<usize>,
    /// This stands for the slow connections, if the run has any and enough samples to show them.
    pub(super) tail: Option<Percentile>,
    first_protocol: Option<Protocol>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(summary: &'a Summary, names: &'a Names<'a>) -> Self {
        let (count, has_sweep) =
            (names.variants.len(), names.families.iter().any(Family::is_sweep));
        // The first few sizes of a sweep would all look the same.
        let variant = |place: usize| match has_sweep && count > MAX_SERIES {
            true => place * (count - 1) / (MAX_SERIES - 1),
            false => place,
        };
        let has_tails = summary.comparisons.iter().any(|one| is_unsteady(summary, one));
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

    /// Each variant that is drawn, after the style that it is drawn in.
    pub(super) fn styled_variants(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.variants.iter().copied().enumerate()
    }

    /// What a chart must say if it has figures of these variants.
    pub(super) fn notes<'b>(&self, variants: impl IntoIterator<Item = &'b usize>) -> Vec<String> {
        let mut records =
            variants.into_iter().map(|&variant| &self.summary.run.scenario.tls[variant]);
        Vec::from_iter(records.any(words::is_size_only).then(|| words::SIZE_ONLY_NOTE.into()))
    }

    /// Files of a run's oldest protocol have the names that they had when there was only one.
    pub(super) fn file_suffix(&self, protocol: Protocol) -> String {
        match Some(protocol) == self.first_protocol {
            true => String::new(),
            false => format!("-{}", protocol.name()),
        }
    }

    /// Adds the protocol to a chart's setting, unless the whole run is over HTTP/1.1.
    pub(super) fn over(&self, setting: String, protocol: Protocol) -> String {
        let name = self.names.transfers.protocol(protocol);
        name.into_iter().fold(setting, |setting, name| format!("{setting}, {}", name.text))
    }

    /// Adds the baseline to the setting of a chart that has increases.
    pub(super) fn compared(&self, setting: String) -> String {
        match &self.names.variants[..] {
            [baseline, _, ..] => format!("{setting}; compared with {baseline}"),
            _ => setting,
        }
    }
}

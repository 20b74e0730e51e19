//! Works out the display names of a lab run's emulated networks, workloads and TLS configurations,
//! once for a whole report.

use keyshare_lab::{Comparison, Summary};

use crate::MAX_ROWS;
use crate::families::{Family, families};
use crate::words::{self, Key, Part, TransferNames};

/// The display names of a lab run's emulated networks, workloads and TLS configurations. All are
/// escaped, and so are safe to show.
pub(crate) struct Names<'a> {
    /// For each emulated network, the settings that make up its name, such as its bandwidth and
    /// round-trip time.
    pub(crate) path_parts: Vec<Vec<Part>>,
    /// The settings that have the same value on every emulated network. A sentence can leave them
    /// out of a network's name.
    shared_by_paths: Vec<Part>,
    pub(crate) transfers: TransferNames<'a>,
    /// The name of each TLS configuration in the scenario, up to `MAX_ROWS` of them. A dagger
    /// follows the name if the configuration only imitates some algorithm, by sending padding of
    /// the real size.
    pub(crate) variants: Vec<String>,
    pub(crate) families: Vec<Family>,
    /// The footnote that explains the dagger (†), which marks a TLS configuration that imitates an
    /// algorithm with padding. It is `None` if no name has a dagger.
    pub(crate) size_only_note: Option<&'static str>,
}

impl<'a> Names<'a> {
    pub(crate) fn of(summary: &'a Summary) -> Self {
        let scenario = &summary.run.scenario;
        let variants = &scenario.tls[..scenario.tls.len().min(MAX_ROWS)];
        let path_parts = words::path_parts(summary);
        Self {
            shared_by_paths: words::shared(path_parts.iter().map(Vec::as_slice)),
            path_parts,
            transfers: TransferNames::new(scenario),
            variants: variants
                .iter()
                .map(|one| words::with_size_only_mark(&one.name, one))
                .collect(),
            families: families(variants),
            size_only_note: variants
                .iter()
                .any(words::is_size_only)
                .then_some(words::SIZE_ONLY_NOTE),
        }
    }

    pub(crate) fn path(&self, network: usize) -> String {
        words::phrase(&self.path_parts[network])
    }

    /// Names an emulated network by what sets it apart from the others, such as `3% loss` or `lte`.
    pub(crate) fn short_path(&self, network: usize) -> String {
        let first = &self.path_parts[network][0];
        let is_unique = || self.path_parts.iter().filter(|parts| parts[0] == *first).count() == 1;
        match first.key == Key::NamedPath && is_unique() {
            true => first.text.clone(),
            false => words::without(&self.path_parts[network], &self.shared_by_paths),
        }
    }

    /// Returns a label for a set of results: the emulated network, a colon, and the workload (the
    /// requests that each connection makes).
    pub(crate) fn comparison(&self, comparison: &Comparison) -> String {
        format!("{}: {}", self.path(comparison.network), self.transfers.label(&comparison.transfer))
    }
}

//! Writes the conclusion of a lab report: a few sentences on what the run shows.

mod medians;
mod round_trips;
mod tails;

use keyshare_lab::{Comparison, Summary};

use crate::names::Names;
use crate::selection::{by_protocol, handshakes, has_random_delays, lightest_and_heaviest};

/// The most TLS configurations that the conclusion describes, counting each once for every HTTP
/// version in the run. The others appear only in the tables.
const MAX_VARIANTS: usize = 12;
/// The conclusion normally describes both the smallest and the largest workload, but omits the
/// smallest if its estimated length exceeds this limit. The estimate is the number of TLS
/// configurations described times the number of HTTP versions, doubled if any emulated network
/// delays connections at random.
const MAX_VARIANTS_AT_LENGTH: usize = 4;

pub(crate) struct Conclusion {
    pub(crate) lead: String,
    /// The conclusion's sentences on what the run shows, in one section for each HTTP version.
    pub(crate) sections: Vec<Section>,
}

pub(crate) struct Section {
    /// The heading that names the section's protocol, or `None` if the whole run uses HTTP/1.1.
    pub(crate) heading: Option<String>,
    pub(crate) findings: Vec<String>,
}

pub(crate) fn conclusion(summary: &Summary, names: &Names<'_>) -> Conclusion {
    let baseline = &names.variants[0];
    let lead = match (summary.comparisons.len(), names.variants.len()) {
        (0, _) => "There are too few samples here to compare.".into(),
        (_, 1) => format!("Median time to last byte with {baseline}:"),
        _ => format!("Median time to last byte compared with {baseline}, with 95% intervals:"),
    };
    let (protocols, handshakes) = (by_protocol(&summary.comparisons), handshakes(summary));
    let variants = discussed(names);
    // A sentence on the tail makes each finding about twice as long.
    let has_tails = summary.comparisons.iter().any(|one| has_random_delays(summary, one));
    let length = variants.len() * protocols.len() * if has_tails { 2 } else { 1 };
    let is_brief = length > MAX_VARIANTS_AT_LENGTH;
    let room = MAX_VARIANTS / protocols.len().max(1);

    let section = |(protocol, comparisons): (_, Vec<&Comparison>)| {
        let own = handshakes.iter().copied().filter(|one| one.transfer.protocol == protocol);
        let mut findings = round_trips::findings(summary, names, &Vec::from_iter(own));
        let transfers = chosen_transfers(&comparisons, is_brief);
        for &variant in variants.iter().take(room) {
            findings.extend(transfers.iter().map(|on_each_path| {
                let median = medians::finding(names, on_each_path, variant);
                let tail = tails::finding(summary, names, on_each_path, variant);
                tail.into_iter().fold(median, |median, tail| median + " " + &tail)
            }));
        }
        findings
            .extend((variants.len() > room).then(|| "The table has the other variants.".into()));
        let heading = names.transfers.protocol(protocol).map(|name| format!("Over {}", name.text));
        Section { heading, findings }
    };
    Conclusion { lead, sections: protocols.into_iter().map(section).collect() }
}

/// Returns the indexes of the TLS configurations that the conclusion describes. Where many of them
/// differ only in certificate chain size, the one with the largest chain represents them all. The
/// baseline configuration is included only if there is no other.
fn discussed(names: &Names<'_>) -> Vec<usize> {
    let representatives = names.families.iter().flat_map(|family| {
        &family.members[if family.is_sweep() { family.members.len() - 1 } else { 0 }..]
    });
    let mut variants = Vec::from_iter(representatives.copied().filter(|&variant| variant > 0));
    variants.sort_unstable();
    if variants.is_empty() {
        variants.push(names.variants.len() - 1);
    }
    variants
}

/// Returns a list of results for the workload that transfers the fewest bytes, and another for the
/// one that transfers the most. Each list has an entry for each emulated network. The first list is
/// omitted if `only_heaviest` is set, or if the two workloads are the same.
fn chosen_transfers<'a>(
    comparisons: &[&'a Comparison],
    only_heaviest: bool,
) -> Vec<Vec<&'a Comparison>> {
    let ends = lightest_and_heaviest(comparisons).into_iter().flatten();
    let mut transfers = Vec::from_iter(ends.skip(only_heaviest.into()).map(|end| &end.transfer));
    transfers.dedup();
    let on_each_path =
        |transfer| comparisons.iter().copied().filter(|one| one.transfer == transfer).collect();
    transfers.into_iter().cloned().map(on_each_path).collect()
}

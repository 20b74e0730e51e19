//! Describes how many round trips the handshake takes with each TLS configuration, and at which
//! certificate chain sizes that number changes.

use std::collections::BTreeMap;

use keyshare_lab::{Comparison, Summary};

use crate::families::Family;
use crate::names::Names;
use crate::words;

/// The most items in any one list within a sentence, such as names of TLS configurations or ranges
/// of chain sizes. The others appear only in the tables.
const MAX_NAMED: usize = 8;
const MAX_SENTENCES_ON_SWEEPS: usize = 8;

/// Returns the sentences on how many round trips the handshakes take. `on_each_path` has the
/// results for each emulated network, all for the same HTTP version.
pub(super) fn findings(
    summary: &Summary,
    names: &Names<'_>,
    on_each_path: &[&Comparison],
) -> Vec<String> {
    let (sweeps, others): (Vec<_>, Vec<_>) = names.families.iter().partition(|one| one.is_sweep());
    let mut singles = Vec::from_iter(others.iter().flat_map(|family| &family.members).copied());
    singles.sort_unstable();
    let pairs = sweeps.iter().flat_map(|sweep| on_each_path.iter().map(move |one| (sweep, one)));
    let on_sweeps = pairs.filter_map(|(sweep, comparison)| {
        let who = match names.families.len() {
            1 => "The handshake".into(),
            _ => format!("The handshake of {}", sweep.name),
        };
        let place = match on_each_path.len() {
            1 => String::new(),
            _ => format!(" with {}", names.short_path(comparison.network)),
        };
        Some(format!("{who}{place} takes {}.", round_trips_by_size(summary, sweep, comparison)?))
    });
    let on_singles = by_count(names, &singles, on_each_path);
    on_singles.into_iter().chain(on_sweeps.take(MAX_SENTENCES_ON_SWEEPS)).collect()
}

/// Returns a sentence on how many round trips the handshake takes with each TLS configuration in
/// `variants`, or `None` if none were counted. Configurations with the same minimum and maximum
/// over the emulated networks can share a clause.
fn by_count(names: &Names<'_>, variants: &[usize], on_each_path: &[&Comparison]) -> Option<String> {
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for &variant in variants {
        let counts = on_each_path
            .iter()
            .filter_map(|one| Some((one.cells[variant].round_trips?, one.network)));
        if let (Some((fewest, _)), Some((most, path))) =
            (counts.clone().min(), counts.clone().max())
        {
            // A path is named only if it alone stands out.
            let slower_paths = counts.filter(|&(count, _)| count > fewest).count();
            let worst_path = (slower_paths == 1).then_some(path);
            groups
                .entry((fewest, most, worst_path))
                .or_default()
                .push(names.variants[variant].clone());
        }
    }
    let is_cut = groups.len() > MAX_NAMED;
    let clauses =
        groups.into_iter().take(MAX_NAMED).map(|((fewest, most, worst_path), mut who)| {
            if who.len() > MAX_NAMED {
                let others = who.split_off(MAX_NAMED - 1).len();
                who.push(format!("{others} others"));
            }
            let (count, who) = (words::round_trips(fewest), words::list(who));
            match worst_path {
                Some(path) => {
                    format!("{count} with {who}, but {most} on {}", names.short_path(path))
                }
                None if most > fewest => {
                    format!("{fewest} to {most} round trips with {who}, depending on the path")
                }
                None => format!("{count} with {who}"),
            }
        });
    let clauses = Vec::from_iter(clauses.chain(is_cut.then(|| "the table has the rest".into())));
    (!clauses.is_empty()).then(|| format!("The handshake takes {}.", clauses.join("; ")))
}

/// Describes how the round trips grow with the chain's size, as in `2 round trips up to a chain of
/// 12.9 KB and 3 from 13.1 KB to 27.6 KB`.
fn round_trips_by_size(
    summary: &Summary,
    sweep: &Family,
    comparison: &Comparison,
) -> Option<String> {
    let counted = Vec::from_iter(sweep.members.iter().filter_map(|&variant| {
        let size = words::chain_size(summary.run.scenario.tls[variant].chain_bytes);
        Some((comparison.cells[variant].round_trips?, size))
    }));
    let mut runs = counted.chunk_by(|one, next| one.0 == next.0);
    let (count, largest) = runs.next()?.last()?;
    let first = format!("{} up to a chain of {largest}", words::round_trips(*count));
    let rest = runs.clone().nth(MAX_NAMED).map(|_| "so on, as the table shows".to_owned());
    let later = runs.take(MAX_NAMED).filter_map(|run| match run {
        [(count, only)] => Some(format!("{count} at {only}")),
        [(count, smallest), .., (_, largest)] => {
            Some(format!("{count} from {smallest} to {largest}"))
        }
        [] => None,
    });
    Some(words::list([first].into_iter().chain(later).chain(rest)))
}

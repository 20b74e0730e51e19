//! Finds the variants that differ only in the size of their chain.

use std::collections::HashMap;

use keyshare_lab::record::VariantRecord;

use crate::words;

/// With fewer sizes than this, each variant is worth a sentence of its own.
const FEWEST_IN_A_SWEEP: usize = 4;

/// Variants that are the same but for their name and the size of their chain.
pub(crate) struct Family {
    pub(crate) name: String,
    /// These are indexes of variants, from the smallest chain to the largest.
    pub(crate) members: Vec<usize>,
    /// Whether the scenario asked for more than one size.
    pub(crate) varies: bool,
}

impl Family {
    /// Whether it has so many sizes that the finding is where along them the time changes.
    pub(crate) fn is_sweep(&self) -> bool {
        self.varies && self.members.len() >= FEWEST_IN_A_SWEEP
    }
}

/// Each variant is in one family, and the families are in the order of their first members.
pub(crate) fn families(variants: &[VariantRecord]) -> Vec<Family> {
    let (mut groups, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (index, variant) in variants.iter().enumerate() {
        let VariantRecord { group, provider, algorithm, features, .. } = variant;
        let all_but_size = (group, provider, algorithm, format!("{features:?}"));
        let place = *places.entry(all_but_size).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(index);
    }
    let family = |mut members: Vec<usize>| {
        members.sort_by_key(|&member| variants[member].chain_bytes);
        let first = &variants[members[0]];
        let others = members[1..].iter().map(|&member| &variants[member]);
        let varies = others.clone().any(|other| other.padded_to_bytes != first.padded_to_bytes);
        let name = if varies { name(first, others) } else { first.name.clone() };
        Family { name: words::marked(&name, first), members, varies }
    };
    groups.into_iter().map(family).collect()
}

/// A list of sizes makes names such as `hybrid, 8 KB`, and users write `hybrid + 8 KB`.
fn name<'a>(first: &VariantRecord, mut others: impl Iterator<Item = &'a VariantRecord>) -> String {
    fn stem(name: &str) -> &str {
        let is_size = |rest: &str| rest.starts_with(char::is_numeric) && rest.ends_with('B');
        let cuts = [", ", " + "].into_iter().filter_map(|joint| name.rsplit_once(joint));
        cuts.filter(|(_, rest)| is_size(rest)).map(|(stem, _)| stem).next().unwrap_or(name)
    }
    match others.all(|other| stem(&other.name) == stem(&first.name)) {
        true => stem(&first.name).into(),
        false => format!("{} with {}", first.group, first.algorithm),
    }
}

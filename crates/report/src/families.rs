//! Groups a scenario's TLS configurations (variants) that differ only in the size of their
//! certificate chain.

use indexmap::IndexMap;
use keyshare_lab::record::VariantRecord;

use crate::words;

/// The fewest certificate chain sizes at which otherwise identical TLS configurations count as a
/// sweep. The conclusion describes a sweep as a whole, and other configurations one by one.
const FEWEST_IN_A_SWEEP: usize = 4;

/// A group of TLS configurations that are identical except for their names and the sizes of their
/// certificate chains.
pub(crate) struct Family {
    pub(crate) name: String,
    /// The scenario's indexes of these TLS configurations, which differ only in certificate chain
    /// size. They are sorted from the smallest chain to the largest.
    pub(crate) members: Vec<usize>,
    /// Whether the scenario asked for more than one chain size in this family.
    pub(crate) varies: bool,
}

impl Family {
    /// Returns whether the family has so many chain sizes that the report should say at which sizes
    /// the time changes, rather than describe each size.
    pub(crate) fn is_sweep(&self) -> bool {
        self.varies && self.members.len() >= FEWEST_IN_A_SWEEP
    }
}

/// Groups TLS configurations into families, whose members differ only in certificate chain size.
/// The families are in the order in which they first appear in the scenario.
pub(crate) fn families(variants: &[VariantRecord]) -> Vec<Family> {
    let mut groups = IndexMap::<_, Vec<usize>>::new();
    for (index, variant) in variants.iter().enumerate() {
        let VariantRecord { group, provider, algorithm, features, .. } = variant;
        let all_but_size = (group, provider, algorithm, format!("{features:?}"));
        groups.entry(all_but_size).or_default().push(index);
    }
    let family = |mut members: Vec<usize>| {
        members.sort_by_key(|&member| variants[member].chain_bytes);
        let first = &variants[members[0]];
        let others = members[1..].iter().map(|&member| &variants[member]);
        let varies = others.clone().any(|other| other.padded_to_bytes != first.padded_to_bytes);
        let name = if varies { name(first, others) } else { first.name.clone() };
        Family { name: words::with_size_only_mark(&name, first), members, varies }
    };
    groups.into_values().map(family).collect()
}

/// Names a group of TLS configurations that differ only in chain size, by removing the size from
/// their names: `hybrid, 8 KB` and `hybrid + 8 KB` both give `hybrid`. If the shortened names
/// disagree, the name is made of the key exchange group and the certificate algorithm.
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

//! Describes how a TLS configuration changes the median time to last byte from the baseline's, on
//! the emulated networks where it does best and worst.

use keyshare_cost::Significance;
use keyshare_lab::{Comparison, Estimate};

use crate::names::Names;
use crate::selection::Percentile;
use crate::words;

/// Returns a sentence on how the TLS configuration `variant` changes the median time to last byte
/// from the baseline's. `on_each_path` has the results for each emulated network, all for the same
/// workload. For the baseline, the sentence gives the time itself.
pub(super) fn finding(names: &Names<'_>, on_each_path: &[&Comparison], variant: usize) -> String {
    let (name, is_baseline) = (&names.variants[variant], variant == 0);
    let subject = names.transfers.noun_phrase(&on_each_path[0].transfer);
    let figure = |comparison: &Comparison| match is_baseline {
        true => Some(Percentile::MEDIAN.of(&comparison.cells[0].ttlb))
            .filter(|time| time.value.is_finite()),
        false => Percentile::MEDIAN.increase(comparison, variant),
    };
    let mut figures =
        Vec::from_iter(on_each_path.iter().filter_map(|one| Some((one.network, figure(one)?))));
    figures.sort_by(|one, other| one.1.value.total_cmp(&other.1.value));

    let clause = |figure: Estimate, subject: Option<&str>| match is_baseline {
        true => time_clause(figure, subject),
        false => increase_clause(figure, subject),
    };
    let finding = match figures[..] {
        [] => {
            return format!("{name} takes an unknown time for {subject} (most samples failed).");
        }
        [(_, only)] if on_each_path.len() == 1 => clause(only, Some(&subject)),
        [(path, only)] => format!("{} on {}", clause(only, Some(&subject)), names.short_path(path)),
        [(best_path, best), .., (worst_path, worst)]
            if !is_baseline && is_unclear(best) && is_unclear(worst) =>
        {
            format!(
                "{} on the best path, {}, or on the worst, {} ({})",
                clause(best, Some(&subject)),
                names.short_path(best_path),
                names.short_path(worst_path),
                words::interval(worst),
            )
        }
        [(best_path, best), .., (worst_path, worst)] => format!(
            "{} on the best path, {}, and {} on the worst, {}",
            clause(best, Some(&subject)),
            names.short_path(best_path),
            clause(worst, None),
            names.short_path(worst_path),
        ),
    };
    match on_each_path.len() - figures.len() {
        0 => format!("{name} {finding}."),
        failed => {
            format!(
                "{name} {finding}, leaving out {failed} of the paths, where most samples failed."
            )
        }
    }
}

fn is_unclear(increase: Estimate) -> bool {
    Significance::of(increase) == Significance::Unclear
}

fn time_clause(time: Estimate, subject: Option<&str>) -> String {
    let object = subject.map(|subject| format!(" for {subject}")).unwrap_or_default();
    format!("takes {}{object}", words::time(time.value))
}

/// Words an increase, as in `adds 5.0% to a 200 KiB download`. It says "adds" or "saves" only if
/// the confidence interval excludes zero.
fn increase_clause(increase: Estimate, subject: Option<&str>) -> String {
    let object = |link: &str| subject.map(|name| format!(" {link} {name}")).unwrap_or_default();
    let signed = words::percent(increase.value);
    let amount = signed.trim_start_matches(['+', '-']);
    let claim = match Significance::of(increase) {
        Significance::Unbounded => format!("changes {} by {signed}", subject.unwrap_or("it")),
        Significance::Unclear => format!("makes no clear difference{}", object("to")),
        Significance::Slower => format!("adds {amount}{}", object("to")),
        Significance::Faster => format!("saves {amount}{}", object("of")),
    };
    format!("{claim} ({})", words::interval(increase))
}

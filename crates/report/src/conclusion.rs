//! What a run shows.

use keyshare_lab::Summary;

use crate::words;

/// One sentence: each variant's worst increase, at the smallest response and at the largest.
pub(crate) fn conclusion(summary: &Summary) -> String {
    let scenario = &summary.run.scenario;
    let baseline = &scenario.tls[0].name;
    if scenario.tls.len() == 1 {
        let slowest = summary.cells.iter().map(|cell| cell.ttlb_ms[0]).fold(0.0, f64::max);
        return match slowest {
            f64::INFINITY => format!("With {baseline}, most samples of a cell failed."),
            _ => format!(
                "With {baseline}, the median time to last byte is at most {}.",
                words::time(slowest)
            ),
        };
    }

    let sizes = scenario.response_bytes.iter().copied();
    let mut ends: Vec<u64> = [sizes.clone().min(), sizes.max()].into_iter().flatten().collect();
    ends.dedup();
    let clauses = scenario.tls.iter().enumerate().skip(1).map(|(variant, record)| {
        let costs: Vec<String> = ends.iter().map(|&bytes| cost(summary, variant, bytes)).collect();
        format!("{} adds {}", record.name, costs.join(" and "))
    });
    format!("Compared with {baseline}, {}.", clauses.collect::<Vec<_>>().join("; "))
}

fn cost(summary: &Summary, variant: usize, response_bytes: u64) -> String {
    let increases: Option<Vec<f64>> = summary
        .comparisons()
        .filter(|cells| cells[0].cell.response_bytes == response_bytes)
        .map(|cells| words::increase(&cells[variant], &cells[0]))
        .collect();
    let amount = match increases.map(|all| (all.len(), all.into_iter().fold(f64::MIN, f64::max))) {
        None => "an unknown time (most samples of a cell failed)".into(),
        Some((_, ..=0.0)) => "nothing".into(),
        Some((_, ..1.0)) => "under 1%".into(),
        Some((1, only)) => format!("{only:.1}%"),
        Some((_, worst)) => format!("up to {worst:.1}%"),
    };
    match response_bytes {
        0 => format!("{amount} to a bare handshake"),
        bytes => format!("{amount} to a {} download", words::size(bytes)),
    }
}

//! Each operation under criterion, for following one implementation from change to change.

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for comparison in keyshare_bench::comparisons() {
        let mut group = criterion.benchmark_group(comparison.name);
        for (name, mut run) in [("keyshare", comparison.ours), ("aws-lc-rs", comparison.baseline)] {
            group.bench_function(name, |bencher| {
                bencher.iter_custom(|iterations| (0..iterations).map(|_| run()).sum());
            });
        }
        group.finish();
    }
    criterion.final_summary();
}

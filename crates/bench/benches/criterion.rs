//! Benchmarks every workload with criterion, to track how code changes affect one implementation.

use criterion::Criterion;
use keyshare_bench::{backends, peers};
use keyshare_speed::{Fallible, workloads};

fn main() -> Fallible<()> {
    let mut criterion = Criterion::default().configure_from_args();
    for workload in workloads::ALL {
        let mut group = criterion.benchmark_group(workload.name);
        for (name, mut run) in backends(workload)?.into_iter().chain(peers(workload)?) {
            group.bench_function(name, |bencher| {
                bencher.iter_custom(|iterations| (0..iterations).map(|_| run().unwrap()).sum());
            });
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}

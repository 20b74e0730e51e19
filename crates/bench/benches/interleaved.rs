//! Speed as a ratio to aws-lc-rs. Short batches of the two alternate, so that a noisy machine
//! disturbs both alike.

use std::time::Duration;

use keyshare_bench::Timed;

const BATCHES: usize = 500;
const BATCH_SIZE: u32 = 16;

fn main() {
    println!("CPU: {}", keyshare_bench::cpu_name());
    println!("backend: {}", keyshare_provider::backend_name());
    println!("microseconds; a ratio above 1 means that Keyshare is faster\n");
    println!("{:26}{:^29}{:^29}", "", "5th percentile", "median");
    println!("{:26}{}", "", "  keyshare  aws-lc-rs   ratio".repeat(2));

    for mut comparison in keyshare_bench::comparisons() {
        let (mut ours, mut baseline): (Vec<f64>, Vec<f64>) = (0..BATCHES)
            .map(|_| (batch(&mut comparison.ours), batch(&mut comparison.baseline)))
            .unzip();
        ours.sort_by(f64::total_cmp);
        baseline.sort_by(f64::total_cmp);

        print!("{:26}", comparison.name);
        for rank in [BATCHES / 20, BATCHES / 2] {
            print!("{:10.1}{:11.1}{:8.2}", ours[rank], baseline[rank], baseline[rank] / ours[rank]);
        }
        println!();
    }
}

/// Microseconds for each operation.
fn batch(run: &mut Timed) -> f64 {
    let total: Duration = (0..BATCH_SIZE).map(|_| run()).sum();
    (total / BATCH_SIZE).as_secs_f64() * 1e6
}

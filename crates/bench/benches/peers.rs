//! Each backend's speed as a ratio to other libraries, all interleaved.

use std::time::Duration;

use keyshare_bench::{WITH_PEERS, backends, peers};
use keyshare_speed::{Fallible, cpu_name, interleave};

const TIME_FOR_EACH: Duration = Duration::from_secs(5);

fn main() -> Fallible<()> {
    println!("CPU: {}", cpu_name());
    println!("Ratios at the 5th percentile (and the median); above 1, Keyshare is faster.");
    for workload in &WITH_PEERS {
        let backends = backends(workload)?;
        let first_peer = backends.len();
        let (names, mut runs): (Vec<_>, Vec<_>) =
            backends.into_iter().chain(peers(workload)?).unzip();
        let times = interleave(&mut runs, TIME_FOR_EACH)?;
        let (ours, theirs) = times.split_at(first_peer);

        print!("\n{:22}{:>6}", workload.name, "µs");
        names[first_peer..].iter().for_each(|name| print!("{name:>13}"));
        print!("\n{:28}", "  the peer, µs");
        theirs.iter().for_each(|peer| print!("{:13.1}", peer.low * 1e6));
        for (name, ours) in names.iter().zip(ours) {
            print!("\n  {name:20}{:6.1}", ours.low * 1e6);
            for peer in theirs {
                print!("{:6.2} ({:.2})", peer.low / ours.low, peer.median / ours.median);
            }
        }
        println!();
    }
    Ok(())
}

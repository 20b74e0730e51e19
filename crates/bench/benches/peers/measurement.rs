//! Times one Keyshare backend and the other libraries in alternating batches. Backends are never
//! mixed in one measurement, since a backend that lowers the CPU's clock would slow the next one.

use std::time::Duration;

use keyshare_bench::{AWS_LC, Contender, peers};
use keyshare_speed::workloads::Workload;
use keyshare_speed::{Backend, Fallible, Times, interleave_groups};

/// A workload, a Keyshare backend and the libraries to compare it with, ready to be measured.
pub(crate) struct Plan {
    workload: Workload,
    backend: Backend,
    peers: Vec<Contender>,
}

impl Plan {
    pub(crate) fn beside_every_peer(workload: &Workload, backend: Backend) -> Fallible<Self> {
        Ok(Self { workload: *workload, backend, peers: peers(workload)? })
    }

    pub(crate) fn beside_aws_lc(workload: &Workload, backend: Backend) -> Fallible<Self> {
        Ok(Self { workload: *workload, backend, peers: vec![(AWS_LC, workload.on_aws_lc()?)] })
    }
}

pub(crate) struct Measurement {
    pub(crate) operation: &'static str,
    pub(crate) backend: Backend,
    pub(crate) ours: Times,
    /// The name and the measured times of each library that Keyshare was compared with.
    pub(crate) peers: Vec<(&'static str, Times)>,
}

impl Measurement {
    /// Runs each benchmark in `plans` for a total time of `budget`. The benchmarks take turns, so
    /// that each one's samples are spread over the whole run.
    pub(crate) fn take_all(plans: Vec<Plan>, budget: Duration) -> Fallible<Vec<Self>> {
        let (mut labels, mut groups) = (Vec::new(), Vec::new());
        for Plan { workload, backend, peers } in plans {
            let (names, mut contenders): (Vec<_>, Vec<_>) = peers.into_iter().unzip();
            contenders.insert(0, workload.on_keyshare(backend)?);
            labels.push((workload.name, backend, names));
            groups.push(contenders);
        }
        let times = interleave_groups(&mut groups, budget)?;
        let measurements =
            labels.into_iter().zip(times).map(|((operation, backend, names), times)| {
                let peers = names.into_iter().zip(times[1..].iter().copied()).collect();
                Self { operation, backend, ours: times[0], peers }
            });
        Ok(measurements.collect())
    }

    /// Returns the times of the library called `name`, or `None` if that library was not measured.
    pub(crate) fn peer(&self, name: &str) -> Option<Times> {
        self.peers.iter().find(|peer| peer.0 == name).map(|peer| peer.1)
    }
}

//! Runs a scenario, one network after another.

mod host;
mod lane;
mod process;

use std::io;
use std::process::Command;

use keyshare_endpoint::{ChainSpec, Issued, Provider, milliseconds};
use keyshare_netsim::{Conditions, End, Privilege};
use miette::{Context, Report, Result, miette};

use crate::record::{
    CalibrationRecord, CellRecord, FORMAT, RunRecord, ScenarioRecord, VariantRecord,
};
use crate::store::{ResultsFolder, Store};
use crate::summary::Tally;
use crate::{Scenario, Summary};
use lane::Schedule;

/// Why this host cannot run the lab.
pub type Unavailable = keyshare_netsim::Error;

/// A host that can run scenarios.
pub struct Lab {
    privilege: Privilege,
    /// The arguments that make this program call `worker::main`.
    worker_arguments: &'static [&'static str],
}

impl Lab {
    /// Call this before the process starts a thread. `worker_arguments` must make this same
    /// program call [`worker::main`](crate::worker::main).
    pub fn open(worker_arguments: &'static [&'static str]) -> Result<Self, Unavailable> {
        Ok(Self { privilege: Privilege::acquire()?, worker_arguments })
    }

    /// Takes and saves every sample, calling `progress` after each. It makes the chains and
    /// measures every path first, so that what cannot work fails before any result is written.
    pub fn run(
        &self,
        scenario: &Scenario,
        results: &ResultsFolder,
        mut progress: impl FnMut(),
    ) -> Result<Summary> {
        let chains = issue_chains(scenario)?;
        let calibration = scenario.networks.iter().map(|network| self.calibrate(scenario, network));
        let record = RunRecord {
            format: FORMAT,
            keyshare: env!("CARGO_PKG_VERSION").into(),
            scenario: resolved(scenario, &chains),
            engine: "userspace".into(),
            kernel: host::kernel(),
            cpu: host::cpu(),
            backend: Provider::Keyshare.backend().unwrap_or_default().into(),
            calibration: calibration.collect::<Result<_>>()?,
        };

        let plan = Plan { lab: self, scenario, chains };
        let mut store = Store::new(results, &record);
        let mut tallies =
            vec![Tally::default(); scenario.networks.len() * scenario.cells_per_network()];
        for (network, calibration) in record.calibration.iter().enumerate() {
            Schedule::new(&plan, network, calibration.lanes).run(|cell, sample| {
                store.append(sample)?;
                tallies[cell].add(sample);
                progress();
                Ok(())
            })?;
        }

        let cells = tallies.into_iter().enumerate();
        let cells = cells.map(|(number, tally)| tally.summarize(cell_record(scenario, number)));
        Ok(Summary { cells: cells.collect(), run: record })
    }

    fn calibrate(&self, scenario: &Scenario, network: &Conditions) -> Result<CalibrationRecord> {
        let path = self.path(network)?;
        path.pause_loss();
        let measured = path.calibrate().map_err(path_failure)?;
        Ok(CalibrationRecord {
            rtt_ms: measured.rtt.map(milliseconds),
            bandwidth_bps: measured.bandwidth.map(|rate| rate.bits_per_second()),
            lanes: host::lanes_for(network)
                .min(scenario.cells_per_network() * scenario.samples as usize),
        })
    }

    fn path(&self, network: &Conditions) -> Result<keyshare_netsim::Path> {
        keyshare_netsim::Path::new(&self.privilege, network).map_err(path_failure)
    }

    fn worker(&self) -> Command {
        // Not the path to the program, which a rebuild in mid-run would replace.
        let mut command = Command::new("/proc/self/exe");
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, "keyshare");
        command.args(self.worker_arguments);
        command
    }
}

/// What every lane of a run shares.
struct Plan<'a> {
    lab: &'a Lab,
    scenario: &'a Scenario,
    /// One for each variant.
    chains: Vec<Issued>,
}

/// Variants that ask for the same chain share one.
fn issue_chains(scenario: &Scenario) -> Result<Vec<Issued>> {
    let names = [End::Server.address().to_string().parse()?];
    let mut chains: Vec<(ChainSpec, Issued)> = Vec::new();
    for variant in &scenario.variants {
        let issued = match chains.iter().find(|(spec, _)| *spec == variant.chain) {
            Some((_, issued)) => issued.clone(),
            None => variant
                .chain
                .issue(&names)
                .wrap_err_with(|| format!("[[tls]] {:?}", variant.name))?,
        };
        chains.push((variant.chain, issued));
    }
    Ok(chains.into_iter().map(|(_, issued)| issued).collect())
}

fn resolved(scenario: &Scenario, chains: &[Issued]) -> ScenarioRecord {
    let variants = scenario.variants.iter().zip(chains).map(|(variant, issued)| VariantRecord {
        name: variant.name.clone(),
        group: variant.group.name().into(),
        algorithm: variant.chain.algorithm.name().into(),
        padded_to_bytes: variant.chain.size,
        chain_bytes: issued.chain_bytes,
    });
    ScenarioRecord {
        name: scenario.name.clone(),
        samples: scenario.samples,
        seed: scenario.seed,
        networks: scenario.networks.iter().map(Into::into).collect(),
        response_bytes: scenario.responses.clone(),
        tls: variants.collect(),
    }
}

fn cell_record(scenario: &Scenario, number: usize) -> CellRecord {
    let cell = scenario.cell(number);
    CellRecord {
        tls: scenario.variants[cell.variant].name.clone(),
        network: (&scenario.networks[cell.network]).into(),
        response_bytes: cell.response_bytes,
    }
}

fn path_failure(error: keyshare_netsim::Error) -> Report {
    let help = match error {
        keyshare_netsim::Error::UnknownCongestionControl(_) => {
            "use one from /proc/sys/net/ipv4/tcp_available_congestion_control, or load its module"
        }
        keyshare_netsim::Error::System { ref source, .. } => match source.kind() {
            io::ErrorKind::Unsupported => "the kernel needs veth; try `sudo modprobe veth`",
            io::ErrorKind::PermissionDenied => "a security policy forbids this; try it with sudo",
            io::ErrorKind::StorageFull => "raise the limit in /proc/sys/user/max_net_namespaces",
            _ => {
                "check that `ulimit -n` and `ulimit -u` allow 1024, and that the kernel has packet sockets"
            }
        },
        _ => "see docs/lab.md for what the lab needs",
    };
    let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
    miette!(help = help, "{error}{}", cause.unwrap_or_default())
}

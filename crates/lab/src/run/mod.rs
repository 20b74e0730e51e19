//! Runs a scenario, one network after another.

mod host;
mod lane;
mod process;

use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use crossbeam_utils::sync::WaitGroup;
use keyshare_endpoint::{ChainSpec, Issued, Provider};
use keyshare_netsim::{Conditions, End, Privilege};
use miette::{Context, Report, Result, miette};

use crate::record::{
    CalibrationRecord, CellRecord, FORMAT, RunRecord, ScenarioRecord, VariantRecord, milliseconds,
};
use crate::store::Store;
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

    /// Makes the chains and measures every path, so that what cannot work fails before any
    /// result is written.
    pub fn prepare<'a>(&'a self, scenario: &'a Scenario, directory: &Path) -> Result<Run<'a>> {
        let chains = issue_chains(scenario)?;
        Store::prepare(directory)?;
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
        Ok(Run {
            store: Store::create(directory, &record)?,
            record,
            plan: Plan { lab: self, scenario, chains },
        })
    }

    fn calibrate(&self, scenario: &Scenario, network: &Conditions) -> Result<CalibrationRecord> {
        let measured = self.path(network)?.calibrate().map_err(path_failure)?;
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

/// A run that is ready to take samples.
pub struct Run<'a> {
    plan: Plan<'a>,
    record: RunRecord,
    store: Store,
}

/// What every lane of a run shares.
struct Plan<'a> {
    lab: &'a Lab,
    scenario: &'a Scenario,
    /// One for each variant.
    chains: Vec<Issued>,
}

impl Run<'_> {
    /// Takes and saves every sample, calling `progress` after each.
    pub fn execute(self, mut progress: impl FnMut()) -> Result<Summary> {
        let Self { plan, record, mut store } = self;
        let scenario = plan.scenario;
        let mut tallies =
            vec![Tally::default(); scenario.networks.len() * scenario.cells_per_network()];

        for (network, calibration) in record.calibration.iter().enumerate() {
            let schedule = Schedule::new(&plan, network, calibration.lanes);
            // Leaving the scope drops the receiver, which tells the other lanes to stop.
            thread::scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                for (lane, all_ready) in
                    vec![WaitGroup::new(); calibration.lanes].into_iter().enumerate()
                {
                    let (schedule, sender) = (&schedule, sender.clone());
                    scope.spawn(move || {
                        if let Err(error) = schedule.work(lane, all_ready, &sender) {
                            drop(sender.send(Err(error)));
                        }
                    });
                }
                drop(sender);
                receiver.into_iter().try_for_each(|message| {
                    let (cell, sample) = message?;
                    store.append(&sample)?;
                    tallies[cell].add(&sample);
                    progress();
                    Ok::<_, Report>(())
                })
            })?;
        }

        let cells = tallies.into_iter().enumerate();
        let cells = cells.map(|(number, tally)| tally.summarize(cell_record(scenario, number)));
        Ok(Summary { cells: cells.collect(), run: record })
    }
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
        _ => "the kernel needs veth and packet sockets; try `sudo modprobe -a veth af_packet`",
    };
    let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
    miette!(help = help, "{error}{}", cause.unwrap_or_default())
}

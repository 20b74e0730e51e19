//! The `keyshare lab` subcommands, and the helpers with which `demo` and `cost` run the lab too.

mod doctor;
mod progress;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use keyshare_lab::{
    CAPTURES_FOLDER, CHARTS_FOLDER, Engine, Lab, MAX_SAMPLES, REPORT_FILE, RUN_FILE, Results,
    ResultsFolder, RunOptions, SAMPLES_FILE, SUMMARY_FILE, Scenario, Shard, Summary, Unavailable,
    guest,
};
use miette::{IntoDiagnostic, Report, Result, miette};

use crate::arguments::with_help;
use crate::folders::if_writable;
use crate::output::{note, print, shell_word, this_program, warn};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a scenario file and write its results, or resume a run that was stopped
    Run {
        /// The scenario, a TOML file; docs/scenarios.md describes its keys
        scenario: PathBuf,
        /// The folder for the results, which must not hold the results of a different run
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// The network emulator to use
        #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
        engine: EngineChoice,
        /// How many connections to time for each combination of network, workload and TLS
        /// configuration, overriding the scenario; a larger number extends an earlier run
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
        samples: Option<u32>,
        /// Split the measurements into N parts and run only the Kth; `lab report` merges the parts
        #[arg(long, value_name = "K/N", value_parser = with_help(str::parse::<Shard>))]
        shard: Option<Shard>,
        /// How many connections to time in parallel, or with --engine vm, how many virtual machines
        /// to run [default: chosen to suit the host]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=512))]
        lanes: Option<u16>,
        /// Let the scenario run the external server programs that it names
        #[arg(long)]
        allow_commands: bool,
        /// Save a pcap file and a TLS key log of the median connection of each combination of
        /// network, workload and TLS configuration
        #[arg(long)]
        capture: bool,
    },
    /// Write the report of a results folder, or merge the folders of a run split with --shard
    Report {
        /// Results folders that `lab run` wrote
        #[arg(value_name = "DIR", required = true)]
        folders: Vec<PathBuf>,
        /// The folder for the merged results [default: update a single DIR in place; with several,
        /// only print the table]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Check what each network emulator needs on this host, and say how to supply what is missing
    Doctor,
    /// Run as the init process of the QEMU machine that --engine vm starts; for internal use only
    #[command(hide = true)]
    Guest { first_round: Option<usize>, end_round: Option<usize> },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum EngineChoice {
    /// Use netem if the host has it and the scenario has no bandwidth trace, and otherwise
    /// userspace
    Auto,
    /// Use netem, the network emulator in the host's Linux kernel
    Netem,
    /// Use netem in a QEMU virtual machine, whose virtual clock makes results repeatable
    Vm,
    /// Use Keyshare's built-in link emulator, which needs nothing installed
    Userspace,
}

pub(crate) fn run(command: Command) -> Result<()> {
    match command {
        Command::Run { scenario, out, engine, samples, shard, lanes, allow_commands, capture } => {
            let mut scenario = Scenario::from_file(&scenario)?;
            scenario.warnings().iter().for_each(warn);
            if let Some(samples) = samples {
                scenario = scenario.with_samples(samples)?;
            }
            let engine = match engine {
                EngineChoice::Auto => scenario.has_traces().then_some(Engine::Userspace),
                EngineChoice::Netem => Some(Engine::Netem),
                EngineChoice::Vm => Some(Engine::Vm),
                EngineChoice::Userspace => Some(Engine::Userspace),
            };
            let lanes = lanes.and_then(|lanes| NonZeroUsize::new(lanes.into()));
            let options =
                RunOptions { shard, lanes, allow_commands, capture, ..RunOptions::default() };
            options.permit(&scenario, engine)?;
            let results = ResultsFolder::claim(&out)?;
            measure(&open(engine)?, &scenario, &results, options)
        }
        Command::Report { folders, out } => report(&folders[0], &folders[1..], out.as_deref()),
        Command::Doctor => doctor::run(),

        Command::Guest { first_round, end_round } => {
            guest::main(first_round.zip(end_round).map(|(first, end)| first..end))
        }
    }
}

/// Creates and locks a results folder, and then tries to set up the network lab. If only the lab
/// fails, its error is returned beside the folder, so that the caller can go on without the lab.
///
/// The folder is `asked`, if that is given. Otherwise it is a new folder named after `default`, in
/// the current directory or, if that is not writable, in the temporary directory.
pub(crate) fn claim_and_open(
    asked: Option<&Path>,
    default: &str,
    engine: Option<Engine>,
) -> Result<(ResultsFolder, Result<Lab>)> {
    if let Some(folder) = asked {
        return Ok((ResultsFolder::claim(folder)?, open(engine)));
    }
    let mut path = PathBuf::from(default);
    let mut number = 1;
    while path.symlink_metadata().is_ok() {
        number += 1;
        path = format!("{default}-{number}").into();
    }
    let (here, lab) = (ResultsFolder::claim(&path), open(engine));
    // Opening the lab enters a user namespace, where root may lose access to another user's folder.
    let here = here.and_then(|folder| path.read_dir().map(|_| folder).into_diagnostic());
    let folder = here.or_else(|error| {
        let temporary = tempfile::tempdir().map_err(|_| error)?;
        ResultsFolder::claim(&temporary.keep().join(default))
    })?;
    Ok((folder, lab))
}

/// Opens the lab. Call this before any thread starts, because only a single-threaded process can
/// enter a user namespace.
fn open(engine: Option<Engine>) -> Result<Lab> {
    Lab::open(engine).map_err(explain_unavailable)
}

/// Turns the reason why a network emulator cannot run into an error with help text. If the host
/// forbids namespaces, the help repeats the user's command line with `sudo`.
fn explain_unavailable(error: Unavailable) -> Report {
    let Unavailable::NotAllowed(cause) = &error else { return keyshare_lab::explain(error) };
    let arguments = std::env::args_os().skip(1).map(|argument| shell_word(argument.as_ref()));
    let command = std::iter::once(this_program()).chain(arguments).collect::<Vec<_>>().join(" ");
    miette!(
        help = format!(
            "run `sudo {command}`; if this is a container, start it with `--cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add NET_RAW`"
        ),
        "{error} ({cause})"
    )
}

/// Runs a scenario while showing progress, and then saves and prints the report.
pub(crate) fn measure(
    lab: &Lab,
    scenario: &Scenario,
    results: &ResultsFolder,
    options: RunOptions,
) -> Result<()> {
    publish(&sample(lab, scenario, results, options)?, results)
}

/// Runs a scenario while showing progress, and returns the summary without writing a report.
pub(crate) fn sample(
    lab: &Lab,
    scenario: &Scenario,
    results: &ResultsFolder,
    options: RunOptions,
) -> Result<Summary> {
    let mut display = progress::Display::new(lab.engine())?;
    lab.run(scenario, results, options, |progress| display.show(&progress))
}

fn report(first: &Path, others: &[PathBuf], out: Option<&Path>) -> Result<()> {
    let same_folder = |out: &Path| out.canonicalize().ok() == first.canonicalize().ok();
    // The folder is locked before it is read. Otherwise a run that finished in between would have
    // its summary overwritten with a stale one.
    let in_place = (others.is_empty() && first.is_dir() && out.is_none_or(same_folder))
        .then(|| ResultsFolder::claim(first).and_then(if_writable));
    let mut results = Results::read(first, others)?;
    let folder = match (in_place, out) {
        (Some(claimed), _) => claimed,
        (None, Some(out)) => {
            let folder = ResultsFolder::claim(out)?;
            results.merge_into(&folder)?;
            Ok(folder)
        }
        (None, None) => Err(miette!("several folders were named")),
    };
    let summary = results.summarize();
    match folder {
        Ok(folder) => publish(&summary, &folder),
        // A run in progress holds the folder's lock, so this branch also shows its results so far.
        Err(reason) => {
            print(&keyshare_report::table(&summary))?;
            note(&format!(
                "\nNothing was saved: {reason}. Add --out with a new folder to save a report."
            ));
            Ok(())
        }
    }
}

fn publish(summary: &Summary, folder: &ResultsFolder) -> Result<()> {
    // The table is printed even if saving fails, and the files are saved even if printing fails.
    let saved = keyshare_report::save(summary, folder);
    print(&keyshare_report::table(summary))?;
    saved?;
    print(&format!(
        "\nResults: {} (with {SUMMARY_FILE}, {CHARTS_FOLDER}/, {SAMPLES_FILE} and {RUN_FILE})",
        folder.path().join(REPORT_FILE).display()
    ))?;
    mention_captures(folder.path())
}

pub(crate) fn mention_captures(folder: &Path) -> Result<()> {
    let captures = folder.join(CAPTURES_FOLDER);
    if captures.is_dir() {
        let hint = "wireshark -o tls.keylog_file:NAME.keys NAME.pcap";
        print(&format!("Captures: {} (open one with `{hint}`)", captures.display()))?;
    }
    Ok(())
}

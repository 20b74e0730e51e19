//! `keyshare lab`.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use keyshare_lab::{
    Lab, MAX_SAMPLES, REPORT_FILE, RUN_FILE, ResultsFolder, SAMPLES_FILE, SUMMARY_FILE, Scenario,
    Unavailable, worker,
};
use miette::{IntoDiagnostic, Result, bail, miette};

use crate::output::{note, print, shell_word, this_program};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a scenario file and write its results
    Run {
        /// A TOML file; docs/scenarios.md has its keys
        scenario: PathBuf,
        /// The folder for the results, which must hold no others
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// What emulates the network
        #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
        engine: Engine,
        /// Samples in each cell, in place of the scenario's number
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
        samples: Option<u32>,
    },
    /// One end of a path. The lab starts these itself.
    #[command(hide = true)]
    Worker,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Engine {
    Auto,
    Userspace,
    #[value(hide = true)]
    Netem,
    #[value(hide = true)]
    Vm,
}

pub(crate) fn run(command: Command) -> Result<()> {
    match command {
        Command::Worker => worker::main(),
        Command::Run { engine: Engine::Netem | Engine::Vm, .. } => {
            bail!(help = "use --engine userspace", "this release has only the userspace engine")
        }
        Command::Run { scenario, out, samples, .. } => {
            let mut scenario = Scenario::from_file(&scenario)?;
            if let Some(samples) = samples {
                scenario = scenario.with_samples(samples)?;
            }
            let results = ResultsFolder::claim(&out)?;
            measure(&open()?, &scenario, &results)
        }
    }
}

/// Must come before any thread starts.
pub(crate) fn open() -> Result<Lab> {
    Lab::open(&["lab", "worker"]).map_err(|error| match &error {
        Unavailable::NotAllowed(cause) => miette!(help = remedy(), "{error} ({cause})"),
        _ => miette!(help = "run this on Linux, for example in a virtual machine", "{error}"),
    })
}

fn remedy() -> String {
    let arguments = std::env::args_os().skip(1).map(|argument| shell_word(argument.as_ref()));
    let command = std::iter::once(this_program()).chain(arguments).collect::<Vec<_>>().join(" ");
    format!(
        "run `sudo {command}`; if this is a container, start it with `--cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add NET_RAW`"
    )
}

/// Runs a scenario with its progress shown, saves the results and prints them.
pub(crate) fn measure(lab: &Lab, scenario: &Scenario, results: &ResultsFolder) -> Result<()> {
    let out = results.path();
    let total = scenario.total_samples();
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} connections, {elapsed}")
        .into_diagnostic()?;
    let bar = ProgressBar::new(total).with_style(style);
    bar.tick();
    let summary = lab.run(scenario, results, || {
        bar.inc(1);
        // Where there is no terminal for a bar, a line marks each tenth.
        let done = bar.position();
        if bar.is_hidden() && done * 10 / total > (done - 1) * 10 / total {
            note(&format!("{done}/{total} connections"));
        }
    });
    bar.finish_and_clear();

    let summary = summary?;
    keyshare_report::save(&summary, out)?;
    print(&keyshare_report::table(&summary))?;
    print(&format!(
        "\nResults: {} (with {SUMMARY_FILE}, {SAMPLES_FILE} and {RUN_FILE})",
        out.join(REPORT_FILE).display()
    ))
}

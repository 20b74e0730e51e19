//! `keyshare cost`, which predicts and measures the bytes, round trips and time that each
//! post-quantum option, such as ML-DSA-44 certificates, would add to a handshake with a given
//! certificate chain.

mod arguments;
mod require_fit;

use std::path::Path;
use std::time::Duration;

use keyshare_cost::{Answer, CpuTimes, Experiment, Measured, Part, Plan};
use keyshare_endpoint::{Keys, Migration, ProbeSettings, Prober, Service, Shape, TrustStore};
use keyshare_lab::{Lab, REPORT_FILE, ResultsFolder, RunOptions, Scenario, Summary};
use keyshare_report::cost::FirstChange;
use miette::Result;
use serde::Serialize;

pub(crate) use arguments::{Arguments, default_network};

use crate::lab;
use crate::output::{explained, json, note, print, warn};

const DEFAULT_FOLDER: &str = "keyshare-cost";
/// The timeout for each connect and each handshake when the chain is fetched from a URL.
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

/// The object that `keyshare cost --json` prints.
#[derive(Serialize)]
struct JsonAnswer<'a> {
    #[serde(flatten)]
    answer: &'a Answer,
    verdict: Vec<String>,
    first_change: FirstChange,
    folder: Option<String>,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    // Opening the lab enters a user namespace, where root may no longer read other users' files, so
    // files are read first. A URL is fetched afterwards, because the name lookup starts a thread,
    // and only a single-threaded process can enter a user namespace.
    let (audience, url) = (arguments.audience()?, arguments.url()?);
    let file = url.is_none().then(|| read_chain(&arguments.chain)).transpose()?;
    let client_chain = arguments.client_chain.as_deref().map(read_chain).transpose()?;
    let trusted = TrustStore::of_this_system();
    let out = arguments.out.as_deref();
    let (folder, lab) = if arguments.sizes_only {
        (out.map(ResultsFolder::claim).transpose()?, None)
    } else {
        let (folder, lab) = lab::claim_and_open(out, DEFAULT_FOLDER, None)?;
        (Some(folder), Some(lab))
    };
    let chain = match (file, url) {
        (Some(chain), _) => chain,
        (None, url) => fetch_chain(&url.expect("it is a file or a URL"))?,
    };
    let check_keys = |chain: &Shape| chain.check_keys(Migration::default());
    let stand_ins = client_chain.iter().chain([&chain]).try_for_each(check_keys);
    let can_time_cpu = !arguments.sizes_only && stand_ins.is_ok();
    let lab = lab.map(|lab| lab.and_then(|lab| stand_ins.map(|()| lab)));

    let plan = Plan::new(arguments.question(audience, chain, client_chain), &trusted)?;
    let mut measured = Measured::default();
    if let Some(folder) = &folder {
        folder.refuse_lone(REPORT_FILE, &Part::FIRST.file())?;
        let parts = plan.save(folder)?;
        match &lab {
            Some(Ok(lab)) => {
                measured.parts = measure(lab, &plan, &parts, folder, arguments.capture)?
            }
            Some(Err(reason)) => note(&format!("The lab did not run: {}", explained(reason))),
            None => {}
        }
    }
    if can_time_cpu {
        measured.cpu = time_cpu(&plan, lab.and_then(Result::ok).as_ref());
    }
    let answer = plan.answer(&measured);
    publish(&answer, &measured, folder.as_ref(), arguments.json)?;
    arguments.require_fit.map_or(Ok(()), |step| require_fit::check(&answer, step))
}

fn read_chain(path: &Path) -> Result<Shape> {
    let chain = Shape::from_file(path)?;
    chain.warnings().iter().for_each(warn);
    Ok(chain)
}

#[tokio::main(flavor = "current_thread")]
async fn fetch_chain(url: &Service) -> Result<Shape> {
    let prober = Prober::new(ProbeSettings::new(PROBE_TIMEOUT));
    if let Some(proxy) = prober.proxy_for(url)? {
        note(&format!("Reading the chain through the proxy {proxy}"));
    }
    prober.fetch_chain(url).await
}

/// Makes the lab runs that `parts` lists, and saves each run's results in its own subfolder.
fn measure(
    lab: &Lab,
    plan: &Plan,
    parts: &[Part],
    folder: &ResultsFolder,
    capture: bool,
) -> Result<Vec<(Part, Summary)>> {
    let networks = parts.last().map_or(1, |part| part.network + 1);
    let summary = |(number, &part): (usize, &Part)| {
        let subject = match part.experiment {
            Experiment::Steps => "each step and remedy",
            Experiment::LargerWindow => "a larger initcwnd",
            Experiment::ResponseSizes => "other sizes of response",
        };
        let place = (networks > 1).then(|| format!(" on network {}", part.network + 1));
        let place = place.unwrap_or_default();
        note(&format!("Timing {subject}{place} (part {number} of {})", parts.len()));
        let scenario = Scenario::from_file(&folder.path().join(part.file()))?;
        let results = folder.claim_subfolder(&part.folder())?;
        let is_captured = capture && part.experiment != Experiment::ResponseSizes;
        let times_only = !(is_captured || plan.needs_packets(part));
        // A mix of networks or of resumed sessions needs so many samples that the run would take
        // minutes if the lab reduced its number of lanes.
        let keeps_lanes = plan.is_mixed();
        let options = RunOptions { capture, times_only, keeps_lanes, ..RunOptions::default() };
        let summary = lab::sample(lab, &scenario, &results, options)?;
        keyshare_report::save(&summary, &results).map(|()| (part, summary))
    };
    (1..).zip(parts).map(summary).collect()
}

/// Measures the server's CPU time per handshake with each post-quantum option (such as ML-DSA-44
/// certificates), or prints why that failed and returns `None`. `lab` is optional: it only supplies
/// cached keys, which saves generating new ones.
fn time_cpu(plan: &Plan, lab: Option<&Lab>) -> Option<CpuTimes> {
    note("Timing the server's CPU");
    let times = plan.time_cpu(lab.map_or(&Keys::default(), Lab::keys));
    times.inspect_err(|reason| note(&format!("The CPU was not timed: {}", explained(reason)))).ok()
}

/// Prints the result of `keyshare cost` as text or JSON, and writes the HTML report if there is a
/// results folder.
fn publish(
    answer: &Answer,
    measured: &Measured,
    folder: Option<&ResultsFolder>,
    as_json: bool,
) -> Result<()> {
    // A report with predictions alone must not overwrite an earlier report with measured times.
    let has_times = |folder: &ResultsFolder| {
        folder.path().join(Part::FIRST.folder()).join(REPORT_FILE).exists()
    };
    if let Some(folder) = folder.filter(|folder| !(answer.predicted && has_times(folder))) {
        let page = keyshare_report::cost::page(answer, measured);
        folder.replace(REPORT_FILE, |file| file.write_all(page.as_bytes()))?;
    }
    let folder = folder.map(ResultsFolder::path);
    if as_json {
        let verdict = keyshare_report::cost::verdict(answer);
        let folder = folder.map(|path| path.to_string_lossy().into_owned());
        let first_change = keyshare_report::cost::first_change(answer);
        return print(&json(&JsonAnswer { answer, verdict, first_change, folder })?);
    }
    print(&keyshare_report::cost::text(answer, measured))?;
    let Some(folder) = folder else { return Ok(()) };
    print(&format!(
        "\nReport: {}\nScenario, to go on from: {}",
        folder.join(REPORT_FILE).display(),
        folder.join(Part::FIRST.file()).display()
    ))?;
    lab::mention_captures(&folder.join(Part::FIRST.folder()))
}

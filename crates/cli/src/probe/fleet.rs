//! `keyshare probe --targets`, which probes a list of endpoints concurrently and reports on them
//! all.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use keyshare_basics::help_of;
use keyshare_endpoint::{Findings, Prober, Service, TrustStore};
use keyshare_lab::{REPORT_FILE, ResultsFolder};
use keyshare_report::fleet::{self, Chain, ENDPOINTS_FILE, Endpoint};
use miette::{IntoDiagnostic, Report, Result, bail, ensure, miette};
use tokio::task::JoinSet;

use super::Arguments;
use super::entry::Entry;
use super::list::{Line, List};
use crate::folders::if_writable;
use crate::output::{json, note, print, warn};
use crate::signals::StopRequests;

/// How many file descriptors to allow for each concurrent probe. A probe has one socket, and a QUIC
/// probe opens a second to find out whether the port is closed.
const DESCRIPTORS_PER_JOB: u64 = 3;
const SPARE_DESCRIPTORS: u64 = 64;
/// The maximum number of warnings to print about invalid lines in the list, so that passing the
/// wrong file does not flood the terminal. The report shows every invalid line.
const MAX_WARNINGS: usize = 10;

/// One probed endpoint's row in the report and, with `--json`, its JSON text. The probe's detailed
/// results are dropped to save memory.
struct Record {
    row: Endpoint,
    json: Option<String>,
}

/// The state that all the concurrent probes of one list share.
struct Run {
    prober: Prober,
    trusted: TrustStore,
    keeps_json: bool,
}

#[tokio::main]
pub(super) async fn run(path: &Path, arguments: &Arguments) -> Result<()> {
    let list = List::read(path, arguments.transport())?;
    print_list_notes(&list, path);
    let folder = arguments.out.as_deref().map(|out| claim(out, path)).transpose()?;
    // An endpoint that is listed twice is probed once.
    let (mut index_by_name, mut services) = (HashMap::new(), Vec::new());
    for service in list.lines.iter().flat_map(|line| &line.service) {
        index_by_name.entry(service.name()).or_insert_with(|| {
            services.push(service);
            services.len() - 1
        });
    }
    let run = Arc::new(Run {
        prober: arguments.prober(&services, "any endpoint of the list")?,
        trusted: TrustStore::of_this_system(),
        keeps_json: arguments.json,
    });
    let mut stop = StopRequests::listen()?;
    let probed = probe_all(&run, &services, arguments.jobs, &mut stop).await?;
    let done = probed.iter().flatten().count();

    let interrupted =
        miette!(help = "probe the list again", "not tried, since the run was interrupted");
    let record_of = |line: &Line| match &line.service {
        Ok(service) => match &probed[index_by_name[&service.name()]] {
            Some(record) => Ok(Arc::clone(record)),
            None => run.record(&Findings::not_tried(Ok(service), &interrupted)),
        },
        Err(error) => run.record(&Findings::not_tried(Err(format!("line {}", line.number)), error)),
    };
    let records = list.lines.iter().map(record_of).collect::<Result<Vec<_>>>()?;
    publish(&records, done < services.len(), folder.as_ref(), arguments.json, stop)?;

    ensure!(
        done == services.len(),
        help = "the others are reported as not tried",
        "interrupted after {done} of {} endpoints",
        services.len()
    );
    let lacking = records.iter().filter(|record| !record.row.is_hybrid()).count();
    if arguments.require_hybrid && lacking > 0 {
        bail!(
            help = "the report gives each one's fix",
            "a modern client gets no hybrid from {lacking} of {} endpoints",
            records.len()
        );
    }
    ensure!(
        !services.is_empty(),
        help = "write a host, HOST:PORT or a URL on each line",
        "no line of {} names an endpoint",
        path.display()
    );
    Ok(())
}

/// Prints which line of the endpoint list was taken as its header and which column holds the hosts,
/// and warns of the first few invalid lines.
fn print_list_notes(list: &List, path: &Path) {
    list.title_note.iter().for_each(|text| note(text));
    let faults =
        list.lines.iter().filter_map(|line| Some((line.number, line.service.as_ref().err()?)));
    for (number, error) in faults.take(MAX_WARNINGS) {
        warn(&miette!(help = help_of(error), "{}:{number}: {error}", path.display()));
    }
}

/// Locks the `--out` folder, and checks that results can be written there without overwriting the
/// user's files. This runs before any probing, so that no run ends unable to save its results.
fn claim(out: &Path, list: &Path) -> Result<ResultsFolder> {
    let folder = ResultsFolder::claim(out)?;
    folder.refuse_lone(REPORT_FILE, ENDPOINTS_FILE)?;
    folder.refuse_lone(ENDPOINTS_FILE, REPORT_FILE)?;
    let is_the_list = out
        .join(ENDPOINTS_FILE)
        .canonicalize()
        .is_ok_and(|file| list.canonicalize().is_ok_and(|list| list == file));
    ensure!(
        !is_the_list,
        help = "choose another folder with --out",
        "the results would replace the list, {}",
        list.display()
    );
    if_writable(folder)
}

/// Probes the `services`, at most `jobs` at a time, and returns their results in the same order. A
/// result is `None` if the user interrupted the command before that probe had finished.
async fn probe_all(
    run: &Arc<Run>,
    services: &[&Service],
    jobs: u16,
    stop: &mut StopRequests,
) -> Result<Vec<Option<Arc<Record>>>> {
    // If the descriptor limit cannot be raised, each endpoint that hits it fails with that cause.
    drop(rlimit::increase_nofile_limit(u64::from(jobs) * DESCRIPTORS_PER_JOB + SPARE_DESCRIPTORS));
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} endpoints, about {eta} left")
        .into_diagnostic()?;
    let bar = ProgressBar::new(services.len() as u64)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear);
    let mut running = JoinSet::new();
    let (mut waiting, mut records) = (services.iter().enumerate(), vec![None; services.len()]);
    bar.tick();
    loop {
        for (index, &service) in waiting.by_ref().take(usize::from(jobs) - running.len()) {
            let (run, service) = (Arc::clone(run), service.clone());
            running.spawn(async move {
                Ok::<_, Report>((index, run.record(&run.prober.probe(&service).await?)?))
            });
        }
        let ended = tokio::select! {
            ended = running.join_next() => ended,
            () = stop.next() => None,
        };
        let Some(ended) = ended else { return Ok(records) };
        let (index, record) = ended.into_diagnostic()??;
        records[index] = Some(record);
        bar.inc(1);
    }
}

impl Run {
    fn record(&self, findings: &Findings) -> Result<Arc<Record>> {
        let entry = Entry::new(findings, &self.trusted);
        let json = self.keeps_json.then(|| json(&entry)).transpose()?;
        let chains = entry.migration.into_iter().map(|one| {
            Chain::new(
                one.chain,
                one.sizing
                    .ok_or_else(|| one.problem.map(|problem| problem.cause).unwrap_or_default()),
            )
        });
        Ok(Arc::new(Record { row: Endpoint::new(findings, chains.collect()), json }))
    }
}

/// Saves the report in `folder`, if there is one, and prints the results even if saving fails. A
/// signal can end the program during the printing, but not during the saving.
fn publish(
    records: &[Arc<Record>],
    is_interrupted: bool,
    folder: Option<&ResultsFolder>,
    as_json: bool,
    stop: StopRequests,
) -> Result<()> {
    let rows = Vec::from_iter(records.iter().map(|record| &record.row));
    let saved = folder.map_or(Ok(()), |folder| fleet::save(&rows, is_interrupted, folder));
    drop(stop);
    if as_json {
        let counts = json(&BTreeMap::from(fleet::counts(&rows)))?;
        let entries =
            Vec::from_iter(records.iter().filter_map(|record| record.json.as_deref())).join(",");
        print(&format!(
            r#"{{"counts":{counts},"interrupted":{is_interrupted},"endpoints":[{entries}]}}"#
        ))?;
        return saved;
    }
    print(&fleet::text(&rows))?;
    saved?;
    folder.map_or(Ok(()), |folder| {
        let [page, table] = [REPORT_FILE, ENDPOINTS_FILE].map(|name| folder.path().join(name));
        print(&format!("\nReport: {}\nTable: {}", page.display(), table.display()))
    })
}

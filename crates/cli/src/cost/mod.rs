//! `keyshare cost`.

mod arguments;

use std::time::Duration;

use keyshare_cost::{Answer, Plan, SCENARIO_FILE};
use keyshare_endpoint::{Shape, Target, fetch_chain};
use keyshare_lab::{REPORT_FILE, ResultsFolder, RunOptions};
use miette::Result;
use serde::Serialize;

pub(crate) use arguments::Arguments;

use crate::lab;
use crate::output::{explained, json, note, print};

const DEFAULT_FOLDER: &str = "keyshare-cost";
/// The lab's own results go in here, so that `lab report` on them leaves our page alone.
const LAB_FOLDER: &str = "lab";
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    answer: &'a Answer,
    verdict: Vec<String>,
    folder: &'a str,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    // A file is read before the lab opens, which can cost root its right to read anything. A URL is
    // fetched after, since looking up its host starts a thread.
    let url = arguments.url()?;
    let file = url.is_none().then(|| Shape::from_file(&arguments.chain)).transpose()?;
    let folder = lab::claim(arguments.out.as_deref(), DEFAULT_FOLDER)?;
    folder.refuse_lone(REPORT_FILE, SCENARIO_FILE)?;
    let results = ResultsFolder::claim(&folder.path().join(LAB_FOLDER))?;
    let lab = lab::open(None);
    let chain = match (file, url) {
        (Some(chain), _) => chain,
        (None, url) => download(&url.expect("it is a file or a URL"))?,
    };

    note("Making stand-ins for the chain");
    let plan = Plan::new(arguments.question(chain), &folder)?;
    let summary = match lab {
        Ok(lab) => {
            let options = RunOptions { capture: arguments.capture, ..RunOptions::default() };
            let summary = lab::sample(&lab, &plan.scenario, &results, options)?;
            keyshare_report::save(&summary, &results)?;
            Some(summary)
        }
        Err(reason) => {
            note(&format!("The lab did not run: {}", explained(&reason)));
            None
        }
    };

    let answer = plan.answer(summary.as_ref());
    let page = keyshare_report::cost::page(
        &answer,
        summary.as_ref(),
        &format!("{LAB_FOLDER}/{REPORT_FILE}"),
    );
    folder.replace(REPORT_FILE, |file| file.write_all(page.as_bytes()))?;
    if arguments.json {
        let verdict = keyshare_report::cost::verdict(&answer);
        return print(&json(&Printed {
            answer: &answer,
            verdict,
            folder: &folder.path().to_string_lossy(),
        })?);
    }
    print(&keyshare_report::cost::text(&answer, summary.as_ref()))?;
    let shown = |name| folder.path().join(name).display().to_string();
    print(&format!(
        "\nReport: {}\nScenario, to go on from: {}",
        shown(REPORT_FILE),
        shown(SCENARIO_FILE)
    ))?;
    lab::mention_captures(&results)
}

#[tokio::main(flavor = "current_thread")]
async fn download(url: &Target) -> Result<Shape> {
    Shape::new(fetch_chain(url, &[], PATIENCE).await?)
}

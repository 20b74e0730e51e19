//! Fuzzes the lab's results folders. Reading a folder must either fail with an error that suggests
//! a fix, or keep every sample and produce a report with all names escaped.
//!
//! The input is `run.json`, `samples.jsonl` and optionally `timelines.json`, separated by 0x1e
//! bytes.

#![no_main]

use std::fs;

use keyshare_lab::{REPORT_FILE, RUN_FILE, Results, ResultsFolder, SAMPLES_FILE};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut files = bytes.splitn(3, |&byte| byte == 0x1e);
    let [run, samples] = [(); 2].map(|()| files.next().unwrap_or_default());
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(RUN_FILE), run).unwrap();
    fs::write(folder.path().join(SAMPLES_FILE), samples).unwrap();
    let mut results = match Results::read(folder.path(), &[]) {
        Ok(results) => results,
        Err(error) => return assert!(error.help().is_some(), "no fix for: {error}"),
    };
    let copy = ResultsFolder::claim(&folder.path().join("copy")).unwrap();
    results.merge_into(&copy).unwrap();
    let summary = results.summarize();

    // Every line must count as a sample, except a last line that has no newline.
    let lines = samples.split(|&byte| byte == b'\n');
    let lines = lines.filter(|line| line.iter().any(u8::is_ascii_graphic)).count();
    let cut_short = !samples.ends_with(b"\n") && summary.samples + 1 == lines;
    assert!(summary.samples == lines || cut_short, "{} of {lines} lines", summary.samples);

    // The merged copy has the same samples in another order, so its statistics must be the same.
    let again = Results::read(copy.path(), &[]).unwrap().summarize();
    assert_eq!(format!("{:?}", again.comparisons), format!("{:?}", summary.comparisons));

    // Merging drops the timelines, so their file is added only after the merge has been checked.
    let summary = match files.next() {
        None => summary,
        Some(timelines) => {
            fs::write(folder.path().join("timelines.json"), timelines).unwrap();
            match Results::read(folder.path(), &[]) {
                Ok(results) => results.summarize(),
                Err(error) => return assert!(error.help().is_some(), "no fix for: {error}"),
            }
        }
    };
    let table = keyshare_report::table(&summary);
    assert!(!table.contains("NaN") || run.windows(3).any(|text| text == b"NaN"), "{table}");
    keyshare_report::save(&summary, &copy).unwrap();
    // One seed input has `<fuzz>` in its names, and the HTML report must escape that tag.
    assert!(!fs::read_to_string(copy.path().join(REPORT_FILE)).unwrap().contains("<fuzz"));
});

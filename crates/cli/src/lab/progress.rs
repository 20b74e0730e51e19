//! Shows the progress of a lab run: as a bar on a terminal, and otherwise as a line for every 10%.

use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use keyshare_lab::{Engine, Progress};
use miette::{IntoDiagnostic, Result};

use crate::output::note;

/// The progress display of one lab run. Dropping the display clears its bar from the terminal.
pub(super) struct Display {
    bar: ProgressBar,
    sampling: ProgressStyle,
    engine: Engine,
    /// How many tenths of the samples were done at the last update, or `None` before the first.
    tenth: Option<usize>,
}

impl Display {
    pub(super) fn new(engine: Engine) -> Result<Self> {
        let sampling = ProgressStyle::with_template("{bar:30} {msg}").into_diagnostic()?;
        Ok(Self { bar: ProgressBar::new_spinner(), sampling, engine, tenth: None })
    }

    pub(super) fn show(&mut self, progress: &Progress) {
        match *progress {
            Progress::Resuming { done, total } if done == total => {
                note(&format!(
                    "The folder holds all {total} samples of this run; for new ones, choose another --out."
                ));
            }
            Progress::Resuming { done, total } => {
                note(&format!("Resuming after {done} of {total} connections"))
            }
            Progress::Preparing if self.engine == Engine::Vm => {
                self.stage("Building the guest; its kernel is fetched once")
            }
            Progress::Preparing => self.stage("Making certificates"),
            Progress::Calibrating => self.stage(&format!("Calibrating the {} engine", self.engine)),
            Progress::Replaying => self.stage("Capturing the median connections"),
            Progress::Sampling { done, total, left } => {
                let left = left
                    .filter(|_| done < total)
                    .map(|left| format!(", about {} left", HumanDuration(left)));
                let message = format!("{done}/{total} connections{}", left.unwrap_or_default());
                let tenth = done * 10 / total.max(1);
                match self.tenth.replace(tenth) {
                    None => self.bar.set_style(self.sampling.clone()),
                    Some(last) if last < tenth && self.bar.is_hidden() => note(&message),
                    Some(_) => {}
                }
                self.bar.set_length(total as u64);
                self.bar.set_position(done as u64);
                self.bar.set_message(message);
            }
        }
    }

    fn stage(&self, what: &str) {
        if self.bar.is_hidden() {
            note(what);
        } else {
            self.bar.set_message(what.to_owned());
            self.bar.enable_steady_tick(Duration::from_millis(250));
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

//! Tracks the optional parts of `cargo xtask prove`, which need system packages. A missing package
//! fails the run, unless `--skip` names the part that needs the package.

use clap::ValueEnum;

use crate::run::failed;
use crate::{Outcome, Shortfall};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Part {
    Arm64,
    Valgrind,
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Self::Arm64 => "arm64",
            Self::Valgrind => "valgrind",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Arm64 => "the proofs for Arm64",
            Self::Valgrind => "valgrind's second opinion",
        }
    }
}

#[derive(Default)]
pub(crate) struct Parts {
    skipped: Vec<Part>,
    /// One message for each part that does not run, which says why the part was left out.
    pub(crate) left_out: Vec<String>,
    /// One message for each part that lacks a package and was not skipped. The message says what to
    /// install, and how to skip the part.
    missing_packages: Vec<String>,
}

impl Parts {
    /// Parses each `--skip` in `options`, and also returns the other options, which are for the
    /// prover. clap cannot do this split, because clap stops parsing at the first unknown option.
    pub(crate) fn from_options(options: &[String]) -> Outcome<(Self, Vec<&str>)> {
        let (mut parts, mut rest) = (Self::default(), Vec::new());
        let mut options = options.iter().map(String::as_str);
        while let Some(option) = options.next() {
            let names = match option.strip_prefix("--skip=") {
                Some(names) => names,
                None if option == "--skip" => options.next().unwrap_or_default(),
                None => {
                    rest.push(option);
                    continue;
                }
            };
            for name in names.split(',') {
                parts.skipped.push(Part::from_str(name, true).map_err(|_| {
                    let known = Vec::from_iter(Part::value_variants().iter().map(|it| it.name()));
                    failed(format!("--skip takes one of {}, not {name:?}", known.join(", ")))
                })?);
            }
        }
        Ok((parts, rest))
    }

    /// Calls `find` to get the programs that `part` needs. Returns `None`, and records the reason,
    /// if the part was skipped or cannot run on this host.
    pub(crate) fn prepare<T>(
        &mut self,
        part: Part,
        find: impl FnOnce() -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        let (what, flag) = (part.description(), format!("--skip {}", part.name()));
        let why = match (!self.skipped.contains(&part)).then(find) {
            Some(Ok(found)) => return Ok(Some(found)),
            Some(Err(failure @ Shortfall::Failed(_))) => return Err(failure),
            Some(Err(Shortfall::NotRun(why))) => {
                self.missing_packages.push(format!(
                    "{what} did not run: {why}. `cargo xtask prove {flag}` goes without"
                ));
                why
            }
            Some(Err(Shortfall::Unavailable(why))) => why.into(),
            None => format!("{flag} was given"),
        };
        self.left_out.push(format!("not run: {what}: {why}"));
        Ok(None)
    }

    /// Returns the outcome of a run in which no proof failed: `NotRun` if a part lacked a package
    /// and was not skipped, and success otherwise.
    pub(crate) fn verdict(&self) -> Outcome {
        if self.missing_packages.is_empty() {
            return Ok(());
        }
        let missing_packages = self.missing_packages.join("\n  ");
        Err(Shortfall::NotRun(format!("what ran has passed, but\n  {missing_packages}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Outcome<(Parts, String)> {
        let options = Vec::from_iter(line.split_whitespace().map(String::from));
        Parts::from_options(&options).map(|(parts, rest)| (parts, rest.join(" ")))
    }

    /// Simulates a run with the options in `line`, on a host that has neither the cross compiler
    /// nor valgrind.
    fn bare_run(line: &str) -> Parts {
        let (mut parts, _) = parse(line).unwrap();
        for (part, why) in [(Part::Arm64, "install gcc"), (Part::Valgrind, "install valgrind")] {
            assert_eq!(parts.prepare::<()>(part, || Err(Shortfall::NotRun(why.into()))), Ok(None));
        }
        parts
    }

    #[test]
    fn skip_may_stand_anywhere_and_the_rest_is_the_provers() {
        let (parts, rest) =
            parse("--mutants 3 --skip Arm64 --verbose --skip=valgrind,arm64").unwrap();
        assert_eq!(parts.skipped, [Part::Arm64, Part::Valgrind, Part::Arm64]);
        assert_eq!(rest, "--mutants 3 --verbose");
        for (line, name) in [("--skip x86", "x86"), ("--seed 2 --skip", "")] {
            let why = format!("--skip takes one of arm64, valgrind, not {name:?}");
            assert_eq!(parse(line).err(), Some(failed(why)));
        }
    }

    #[test]
    fn missing_package_makes_the_run_incomplete_unless_its_own_part_is_skipped() {
        let named = |line| {
            let Err(Shortfall::NotRun(why)) = bare_run(line).verdict() else { panic!("{line}") };
            ["install gcc", "--skip arm64", "install valgrind", "--skip valgrind"]
                .map(|words| why.contains(words))
        };
        assert_eq!(named(""), [true; 4]);
        assert_eq!(named("--skip arm64"), [false, false, true, true]);
        assert_eq!(named("--skip valgrind"), [true, true, false, false]);
        let excused = bare_run("--skip arm64 --skip valgrind");
        assert_eq!((excused.verdict(), excused.left_out.len()), (Ok(()), 2));
    }

    #[test]
    fn skipped_part_is_not_prepared_and_any_other_is() {
        let (mut parts, _) = parse("--skip arm64").unwrap();
        assert_eq!(parts.prepare::<()>(Part::Arm64, || panic!("it was built")), Ok(None));
        assert_eq!(parts.prepare(Part::Valgrind, || Ok(7)), Ok(Some(7)));
        assert_eq!(parts.left_out, ["not run: the proofs for Arm64: --skip arm64 was given"]);
    }

    #[test]
    fn unsuitable_cpu_is_only_printed_and_a_broken_build_fails() {
        let mut parts = Parts::default();
        let old_cpu = || Err(Shortfall::Unavailable("no ADX"));
        assert_eq!(parts.prepare::<()>(Part::Valgrind, old_cpu), Ok(None));
        assert_eq!(parts.left_out, ["not run: valgrind's second opinion: no ADX"]);
        assert_eq!(parts.verdict(), Ok(()));
        assert_eq!(parts.prepare::<()>(Part::Arm64, || Err(failed("no"))), Err(failed("no")));
    }
}

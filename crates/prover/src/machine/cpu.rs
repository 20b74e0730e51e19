//! The modelled CPU's features, and what the CPU answers when code queries them.

use miette::{Result, miette};

use super::{Bitwise, Isa, Machine, Words, ones};

/// A modelled CPU, described by the optional features that it has. [`Isa::FEATURES`] lists the
/// possible names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cpu(Vec<&'static str>);

impl Cpu {
    /// Returns a CPU that has the optional `features`, such as `avx`, and no others.
    pub fn with(features: impl IntoIterator<Item = &'static str>) -> Self {
        let mut features = Vec::from_iter(features);
        features.sort_unstable();
        features.dedup();
        Self(features)
    }

    /// Returns the names of the CPU's optional features, sorted.
    pub fn features(&self) -> &[&'static str] {
        &self.0
    }

    pub(crate) fn has(&self, feature: &str) -> bool {
        self.0.contains(&feature)
    }

    /// Returns the first of `features` that the CPU lacks, or `None` if the CPU has them all.
    pub(crate) fn first_missing(&self, features: &[&str]) -> Option<String> {
        features.iter().find(|feature| !self.has(feature)).map(|&feature| feature.into())
    }
}

/// How the modelled CPU answers a query such as `cpuid`. The bits of the features that the CPU
/// lacks are always clear, and this chooses the other bits.
#[derive(Clone, Copy)]
pub(crate) enum Answers {
    /// A query such as `cpuid` returns all ones, except in the bits of features that the CPU lacks.
    Ones,
    /// A query such as `cpuid` returns arbitrary bits, except that the bits of features that the
    /// CPU lacks are clear.
    Unknown,
}

impl<I: Isa, W: Words> Machine<'_, I, W> {
    /// Lets the code query the CPU's features and cache the result in a global variable. This is
    /// forbidden by default, since a proof would then hold for only one set of reported features.
    pub(crate) fn allow_asking_cpu(&mut self, answers: Answers) {
        (self.answers, self.memory.may_use_caches) = (Some(answers), true);
    }

    /// Makes any further query of the CPU's features an error. The code may still use cached
    /// results.
    pub(crate) fn forbid_asking_cpu(&mut self) {
        self.answers = None;
    }

    pub(crate) fn check_may_ask_cpu(&self) -> Result<Answers> {
        self.answers.ok_or_else(|| miette!("it asks what the CPU is, which only detection may do"))
    }

    /// Returns the CPU's answer to a feature query, as a word of `bits` bits in which only the bits
    /// of `possible` can be set.
    pub(crate) fn cpu_answer(&mut self, possible: u64, bits: usize) -> Result<W::Word> {
        let answers = self.check_may_ask_cpu()?;
        let possible = self.words.constant(possible & ones(bits));
        Ok(match answers {
            Answers::Ones => possible,
            Answers::Unknown => {
                let any = self.words.uninitialised();
                self.words.bitwise(Bitwise::And, &any, &possible)
            }
        })
    }

    /// Returns a number that describes the CPU, such as its highest CPUID leaf. Each bit is treated
    /// as a branch condition, so that exploring every path through the code tries every value.
    /// Later calls on the same path return the same number.
    pub(crate) fn guessed_number(&mut self, bits: usize) -> W::Word {
        let number = self.guessed_number.take().unwrap_or_else(|| {
            (0..bits).fold(self.words.constant(0), |high, _| {
                let any = self.words.uninitialised();
                let bit = self.words.low(&any, 1);
                let bit = self.decided(bit);
                self.words.join(&high, &bit, 1)
            })
        });
        self.guessed_number.insert(number).clone()
    }

    /// If the branch condition `condition` is unknown but not secret, returns the next truth value
    /// from `guesses`, the list that selects which path through the code to explore. Returns any
    /// other condition unchanged, and does the same if there is no such list.
    pub(crate) fn decided(&mut self, condition: W::Word) -> W::Word {
        let is_open = self.words.known(&condition).is_none() && self.words.is_public(&condition);
        let Some(guesses) = self.guesses.as_mut().filter(|_| is_open) else { return condition };
        if guesses.len() == self.guesses_used {
            guesses.push(false);
        }
        self.guesses_used += 1;
        self.words.constant(guesses[self.guesses_used - 1].into())
    }
}

//! The machine code to check, together with the CPU that it runs on.

use miette::{Result, ensure};
use rustc_hash::FxHashMap;

use super::{Binary, Cpu, Function, Isa};

/// A binary to check, with the CPU that it runs on and any mutations that were made to it.
#[derive(Clone)]
pub struct Program<'a, I: Isa> {
    /// The executable that the code comes from.
    pub binary: &'a Binary,
    /// The CPU that the code runs on. Reaching an instruction that this CPU lacks fails the run.
    pub(crate) cpu: Cpu,
    /// The features that the CPU is sure to report when queried. The CPU may or may not report its
    /// other features.
    pub(crate) reported: Cpu,
    /// The instructions to run in place of the instruction at each address. This is empty unless a
    /// deliberate fault has been injected to test the prover.
    pub(crate) mutations: FxHashMap<u64, Vec<I::Instruction>>,
}

impl<'a, I: Isa> Program<'a, I> {
    /// Returns the unmodified code of `binary`, on a CPU that has every feature of the model.
    pub fn new(binary: &'a Binary) -> Self {
        let cpu = Cpu::with(I::FEATURES.iter().copied());
        Self { binary, cpu, reported: Cpu::default(), mutations: FxHashMap::default() }
    }

    /// Returns a copy of this program that runs on `cpu`.
    #[must_use]
    pub fn on(&self, cpu: Cpu) -> Self {
        Self { cpu, ..self.clone() }
    }

    /// Returns a copy of this program for symbolic execution on a CPU that has every modelled
    /// feature. A feature query is sure to report the features in `reported`, and may or may not
    /// report the others.
    pub(crate) fn on_any_with(&self, reported: Cpu) -> Self {
        Self { reported, ..self.on(Cpu::with(I::FEATURES.iter().copied())) }
    }

    pub(crate) fn decode(&self, address: u64) -> Result<(I::Instruction, usize)> {
        I::decode(self.binary.code_at(address)?, address)
    }

    /// Decodes a function from start to end, and returns the address of each instruction.
    pub fn listing(&self, function: &Function) -> Result<Vec<u64>> {
        let (mut addresses, mut next) = (Vec::new(), function.start);
        while next < function.end {
            addresses.push(next);
            next += self.decode(next)?.1 as u64;
        }
        ensure!(next == function.end, "the last instruction of {} is cut short", function.name);
        Ok(addresses)
    }

    /// Checks that the CPU supports every instruction of a function, whether or not a run reaches
    /// it.
    pub fn check_features(&self, function: &Function) -> Result<()> {
        for address in self.listing(function)? {
            let original = [self.decode(address)?.0];
            for instruction in self.mutations.get(&address).map_or(&original[..], Vec::as_slice) {
                if !I::has_older_meaning(instruction) {
                    self.check_feature(instruction)
                        .map_err(|error| error.wrap_err(self.describe(address)))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn check_feature(&self, instruction: &I::Instruction) -> Result<()> {
        match I::missing_feature(instruction, &self.cpu) {
            None => Ok(()),
            Some(feature) => miette::bail!(
                help = "do without it, or have the backend state the feature and detect it",
                "the instruction needs {feature}, which is not among the stated CPU features"
            ),
        }
    }

    /// Formats the instruction at `address` and its location, for an error message.
    pub(crate) fn describe(&self, address: u64) -> String {
        let text =
            self.decode(address).map_or("?".into(), |(instruction, _)| instruction.to_string());
        format!("`{text}` at {}", self.binary.locate(address))
    }
}

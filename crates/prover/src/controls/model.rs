//! Tests the prover's model of each instruction. It runs single instructions on a CPU and
//! symbolically, with each representation of words (polynomials, circuits and taint bits), and
//! compares the results.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::process::Command;

use dashu_int::IBig;
use miette::{IntoDiagnostic, Result, WrapErr, bail, ensure};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::concrete::Assignment;
use super::wires::WireValues;
use super::{Random, Testable, edge_word};
use crate::machine::{Binary, Circuit, Flag, Flags, Machine, Program, Taint, Tainted, Words};

const INSTANCES_OF_A_FORM: usize = 4;
const STATES: usize = 100;
/// The fraction of random machine states on which an instruction is also executed as a Boolean
/// circuit. That is far slower to set up than the other kinds of symbolic execution.
const SHARE_AS_CIRCUITS: f64 = 0.15;
/// The most instructions that one harness tests. In a longer harness, an Arm64 test-and-branch
/// instruction could not reach the common jump target.
const MAX_SLOTS: usize = 2000;

/// A program that reads test states from its standard input, runs one instruction on each, and
/// writes the resulting states. A state is a sequence of words: the entry, the flags, the registers
/// and the memory.
pub struct Harness<I: Testable> {
    /// The bytes of the harness as an ELF executable.
    pub file: Vec<u8>,
    /// Each instruction under test, as it was adapted for the harness, and its address there.
    pub slots: Vec<(I::Instruction, u64)>,
    /// The address at which the harness keeps the memory words of a test state.
    pub memory: u64,
    /// The address to which every jump under test is retargeted.
    pub landing: u64,
}

/// A test state: the flags, registers and memory that one instruction can read or change.
#[derive(Clone, Debug)]
pub struct State {
    /// Before the test, the address of the instruction to run. After the test, 1 if the instruction
    /// jumped and 0 if it fell through.
    pub entry: u64,
    /// The carry flag, the inverted zero flag, the sign flag and the overflow flag, each as 0 or 1.
    pub flags: [u64; 4],
    /// The words of the register state, in the order of the instruction set's indexes.
    pub registers: Vec<u64>,
    /// The `Self::MEMORY_WORDS` words of memory that the instruction may access.
    pub memory: Vec<u64>,
}

impl State {
    /// The number of 64-bit words of memory in a test state.
    pub const MEMORY_WORDS: usize = 24;

    fn words(&self) -> Vec<u64> {
        [&[self.entry][..], &self.flags, &self.registers, &self.memory].concat()
    }

    fn from_words(words: &[u64]) -> Self {
        let (registers, memory) = words[5..].split_at(words.len() - 5 - Self::MEMORY_WORDS);
        Self {
            entry: words[0],
            flags: [1, 2, 3, 4].map(|i| words[i]),
            registers: registers.into(),
            memory: memory.into(),
        }
    }
}

/// Returns whether this machine can run [`test_model`] on the instruction at `address`.
pub fn can_test<I: Testable>(program: &Program<I>, address: u64) -> bool {
    program.decode(address).ok().is_none_or(|(instruction, _)| I::runs_here(&instruction))
}

/// Tests the model of the instructions at `addresses` against a CPU, and returns the number of
/// instruction forms. A few instances of each form run on many states. Every instruction also runs
/// once, since a decoder may accept an encoding that the CPU refuses.
///
/// `emulator` is the command that runs the harness, or is empty to run the harness natively.
pub fn test_model<I: Testable>(
    program: &Program<I>,
    addresses: &[u64],
    emulator: &[String],
) -> Result<usize> {
    let (mut forms, mut encodings) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for &address in addresses.iter().filter(|&&address| program.binary.import_at(address).is_none())
    {
        let (instruction, length) = program.decode(address)?;
        let is_new = encodings.insert(&program.binary.code_at(address)?[..length]);
        if let Some(form) = I::form(&instruction).filter(|_| is_new) {
            forms.entry(form).or_default().push(instruction);
        }
    }
    let mut random = Random::seed_from_u64(1);
    let instances: Vec<_> = forms
        .values()
        .flat_map(|all| all.sample(&mut random, INSTANCES_OF_A_FORM).cloned().collect::<Vec<_>>())
        .collect();
    let all: Vec<_> = forms.values().flatten().cloned().collect();
    for (instructions, states) in [(instances, STATES), (all, 1)] {
        for some in instructions.chunks(MAX_SLOTS) {
            let harness = I::harness(some)?;
            compare(&harness, &Binary::parse(&harness.file)?, states, emulator, &mut random)?;
        }
    }
    Ok(forms.len())
}

/// Runs each instruction of the test program `harness` on the CPU, and the same instruction of
/// `modelled` in the prover's model. Fails if their results differ. The two are the same code,
/// except in a test that a difference is noticed.
pub(crate) fn compare<I: Testable>(
    harness: &Harness<I>,
    modelled: &Binary,
    states_of_each: usize,
    emulator: &[String],
    random: &mut Random,
) -> Result<()> {
    let mut states = Vec::new();
    for (instruction, address) in harness.slots.iter().flat_map(|slot| vec![slot; states_of_each]) {
        let mut words = |count| (0..count).map(|_| edge_word(random)).collect();
        let (registers, memory) = (words(I::REGISTERS), words(State::MEMORY_WORDS));
        let flags = random.random::<[bool; 4]>().map(u64::from);
        let mut state = State { entry: *address, flags, registers, memory };
        I::prepare(instruction, &mut state, harness, random);
        states.push(state);
    }
    let (results, program) =
        (run_on_cpu(&harness.file, &states, emulator)?, Program::<I>::new(modelled));

    for ((instruction, _), (states, results)) in
        harness.slots.iter().zip(states.chunks(states_of_each).zip(results.chunks(states_of_each)))
    {
        let mut with_unknowns = [0; 2];
        for (state, result) in states.iter().zip(results) {
            let trial = Trial { harness, program: &program, state, result };
            let outcomes =
                trial.in_every_domain(random).wrap_err_with(|| format!("`{instruction}`"))?;
            with_unknowns = [0, 1].map(|i| with_unknowns[i] + usize::from(outcomes[i]));
        }
        ensure!(
            states_of_each < STATES || !with_unknowns.contains(&0),
            "`{instruction}` never ran with unknown inputs"
        );
    }
    Ok(())
}

fn run_on_cpu(file: &[u8], states: &[State], emulator: &[String]) -> Result<Vec<State>> {
    let run = || {
        let folder = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
        let (program, input) = (folder.path().join("harness"), folder.path().join("states"));
        fs::write(
            &input,
            states.iter().flat_map(State::words).flat_map(u64::to_le_bytes).collect::<Vec<_>>(),
        )?;
        fs::write(&program, file)?;
        #[cfg(unix)]
        fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let mut words = emulator.iter().map(AsRef::as_ref).chain([program.as_os_str()]);
        Command::new(words.next().unwrap_or_default())
            .args(words)
            .stdin(File::open(input)?)
            .output()
    };
    let output = run().into_diagnostic().wrap_err("cannot run the harness")?;
    let words: Vec<_> =
        output.stdout.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
    let results: Vec<_> =
        words.chunks_exact(states[0].words().len()).map(State::from_words).collect();
    ensure!(
        results.len() == states.len(),
        "the harness stopped after {} states: {}",
        results.len(),
        output.status
    );
    Ok(results)
}

struct Trial<'a, I: Testable> {
    harness: &'a Harness<I>,
    program: &'a Program<'a, I>,
    state: &'a State,
    result: &'a State,
}

impl<I: Testable> Trial<'_, I> {
    /// Compares the model of the instruction with the CPU's result, first on concrete values, and
    /// then with some inputs symbolic. Returns whether taint tracking, and whether execution on
    /// polynomials, could run the instruction. Each refuses a symbolic address.
    fn in_every_domain(&self, random: &mut Random) -> Result<[bool; 2]> {
        let (_, plain) = self.run(Taint::default(), |words, value, _| words.constant(value))?;
        self.agree("plain numbers", plain, |word, expected| {
            (word.value, word.unknown) == (expected, 0)
        })?;

        let share = if random.random() { 0.6 } else { 0.1 };
        let tainted = self.run(Taint::default(), |_, value, bits| {
            let unknown = if random.random_bool(share) {
                [u64::MAX, edge_word(random)][random.random_range(0..2)]
            } else {
                0
            } & crate::machine::ones(bits);
            Tainted { value: value & !unknown, unknown, secret: unknown, place: None }
        });
        let tainted = tainted.ok().map(|(_, words)| {
            self.agree("taint", words, |word, expected| {
                word.value == expected & !word.unknown && word.secret == word.unknown
            })
        });

        let mut assignment = Assignment::default();
        let symbolic = self.run(Default::default(), |algebra, value, _| {
            if random.random_bool(share) {
                assignment.symbolic_word(algebra, value, random)
            } else {
                Words::constant(algebra, value)
            }
        });
        let symbolic = symbolic.ok().map(|(algebra, words)| {
            assignment.complete(&algebra.theory)?;
            self.agree("algebra", words, |word, expected| {
                assignment.value(word) == IBig::from(expected)
            })
        });
        if random.random_bool(SHARE_AS_CIRCUITS) {
            self.as_circuit(share, random)?;
        }
        Ok([tainted.transpose()?.is_some(), symbolic.transpose()?.is_some()])
    }

    fn as_circuit(&self, share: f64, random: &mut Random) -> Result<()> {
        let mut wire_values = WireValues::default();
        let outcome = self.run(Circuit::default(), |circuit, value, bits| {
            if random.random_bool(share) {
                wire_values.input(circuit, value, bits)
            } else {
                circuit.constant(value)
            }
        });
        let Ok((circuit, words)) = outcome else { return Ok(()) };
        wire_values.complete(&circuit);
        self.agree("a circuit", words, |word, expected| wire_values.may_be(word, expected))
    }

    /// Executes the tested instruction symbolically. `words` decides how values are represented
    /// (for example as polynomials), and `input` converts each concrete word of the initial state
    /// to that form. Returns `words` and the values of the final state, with `None` for an
    /// undefined flag.
    fn run<W: Words>(
        &self,
        words: W,
        mut input: impl FnMut(&mut W, u64, usize) -> W::Word,
    ) -> Result<(W, Vec<Option<W::Word>>)> {
        let mut machine = Machine::new(self.program, words);
        machine.pc = self.state.entry;
        machine
            .memory
            .allow(self.harness.memory..self.harness.memory + 8 * State::MEMORY_WORDS as u64);
        machine.flags = flags_from(self.state.flags.map(|flag| input(&mut machine.words, flag, 1)));
        machine.registers = self
            .state
            .registers
            .iter()
            .map(|&value| input(&mut machine.words, value, 64))
            .collect();
        let addresses = (self.harness.memory..).step_by(8).take(State::MEMORY_WORDS);
        for (address, &value) in addresses.clone().zip(&self.state.memory) {
            machine.memory.cells.insert(address, input(&mut machine.words, value, 64));
        }
        machine.step()?;

        let mut after =
            vec![Some(machine.words.constant((machine.pc == self.harness.landing).into()))];
        after.extend(flag_values(&machine.flags, &mut machine.words));
        after.extend(machine.registers.into_iter().map(Some));
        after.extend(addresses.map(|address| machine.memory.cells.remove(&address)));
        Ok((machine.words, after))
    }

    fn agree<Word>(
        &self,
        domain: &str,
        words: Vec<Option<Word>>,
        matches: impl Fn(&Word, u64) -> bool,
    ) -> Result<()> {
        for (position, (word, expected)) in words.iter().zip(self.result.words()).enumerate() {
            if word.as_ref().is_some_and(|word| !matches(word, expected)) {
                bail!(
                    "in {domain}, the model and the CPU differ at word {position} of the state after {:x?}",
                    self.state
                );
            }
        }
        Ok(())
    }
}

fn flags_from<Word>([carry, not_zero, sign, overflow]: [Word; 4]) -> Flags<Word> {
    Flags {
        carry: Flag::Bit(carry, 0),
        zero: Flag::IsZero(not_zero),
        sign: Flag::Bit(sign, 0),
        overflow: Flag::Bit(overflow, 0),
    }
}

/// Returns the flags in the order and form of a test state, with `None` for an undefined flag.
fn flag_values<W: Words>(flags: &Flags<W::Word>, words: &mut W) -> [Option<W::Word>; 4] {
    let [carry, zero, sign, overflow] = [&flags.carry, &flags.zero, &flags.sign, &flags.overflow]
        .map(|flag| flag.value(words).ok());
    [carry, zero.map(|zero| words.not(&zero, 1)), sign, overflow]
}

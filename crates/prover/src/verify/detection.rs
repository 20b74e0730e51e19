//! Explores a function that queries the CPU's features, for every answer that it can get.
//!
//! The features that the program's CPU lacks are reported as absent. Every other bit of every
//! answer is unknown, and execution forks wherever it depends on such a bit. So a run on a CPU that
//! lacks just one feature covers every CPU that lacks that feature.
//!
//! Answers are cached in global variables, so the function is also run from each state in which
//! earlier calls can leave the caches. Other code may fill any cache first, so a function may not
//! read a cache and then leave it empty.

use std::collections::BTreeSet;

use miette::{Result, ensure};

use super::run::Run;
use crate::machine::{
    Answers, Cpu, Function, Isa, Machine, Program, StackAlignment, Taint, Words, on_every_stack,
};

const MAX_STATES: usize = 100;
const MAX_PATHS: usize = 10_000;
const FRAME_BYTES: usize = 256;

/// The values of the one-byte globals in which the `cpufeatures` crate caches the detected CPU
/// features, in the order of `Binary::caches`.
pub(super) type Caches = Vec<u8>;

/// Yields a CPU with every feature of the model, and then each CPU that lacks exactly one feature.
/// Each CPU comes with the name of its missing feature.
pub fn lacking_each_feature<I: Isa>() -> impl Iterator<Item = (Option<&'static str>, Cpu)> {
    let absent = [None].into_iter().chain(I::FEATURES.iter().copied().map(Some));
    absent.map(|absent| {
        (absent, Cpu::with(I::FEATURES.iter().copied().filter(|&f| Some(f) != absent)))
    })
}

/// Names one of the CPUs of [`lacking_each_feature`] by its missing feature, for an error message.
pub fn on_a_cpu_without(feature: Option<&str>) -> String {
    feature.map_or("on some CPU".into(), |feature| format!("on a CPU without {feature}"))
}

/// Explores a function that takes a byte, queries the CPU and returns a byte. Returns the set of
/// possible results for each of the 256 arguments, and the address of every instruction that ran.
pub fn answers<I: Isa>(
    program: &Program<I>,
    function: &Function,
) -> Result<(Vec<BTreeSet<u8>>, BTreeSet<u64>)> {
    let (mut answers, mut instructions) = (vec![BTreeSet::new(); 256], BTreeSet::new());
    let enter = |machine: &mut Machine<I, Taint>, argument, stack| {
        let argument = machine.words.constant(argument as u64);
        machine.enter(function, (FRAME_BYTES, stack), vec![argument])
    };
    explore(program, (256, enter), |argument, mut run| {
        let byte = run.machine.words.low(&run.machine.registers[I::RESULT], 8);
        answers[argument].insert(run.machine.known(&byte, "the answer")? as u8);
        instructions.extend(run.trace.instructions.keys());
        Ok(())
    })?;
    Ok((answers, instructions))
}

/// Returns every state that a sequence of calls can leave in the globals that cache the detected
/// CPU features. It runs each call from each known state, until no new state appears. There are
/// `calls` different calls, and `enter` sets up the call with a given index. `check` is given each
/// finished run.
pub(super) fn explore<'a, I: Isa>(
    program: &'a Program<I>,
    (calls, enter): (
        usize,
        impl Fn(&mut Machine<'a, I, Taint>, usize, StackAlignment) -> Result<()>,
    ),
    mut check: impl FnMut(usize, Run<'a, I>) -> Result<()>,
) -> Result<BTreeSet<Caches>> {
    let empty = as_loaded(program)?;
    let mut pending = vec![empty.clone()];
    let mut states = BTreeSet::from_iter(pending.clone());
    while let Some(state) = pending.pop() {
        let emptied =
            |cache: usize| [&state[..cache], &empty[cache..=cache], &state[cache + 1..]].concat();
        pending.extend((0..state.len()).map(emptied).filter(|state| states.insert(state.clone())));
        for call in 0..calls {
            let runs = on_every_stack(|stack| {
                on_every_path(|guesses| {
                    let mut machine = detecting(program, &state)?;
                    machine.guesses = Some(guesses);
                    enter(&mut machine, call, stack)?;
                    Run::new(machine).finished()
                })
            })?;
            for mut run in runs.into_iter().flatten() {
                let left = caches_after(&mut run)?;
                pending.extend(left.into_iter().filter(|state| states.insert(state.clone())));
                ensure!(states.len() <= MAX_STATES, "its global variables keep changing");
                check(call, run)?;
            }
        }
    }
    Ok(states)
}

/// Returns the initial values of the globals that cache the detected CPU features.
pub(super) fn as_loaded<I: Isa>(program: &Program<I>) -> Result<Caches> {
    Ok(possible_caches(&mut detecting(program, &[])?)?.remove(0))
}

/// Returns a machine on which code may query the CPU's features. The globals that cache the answers
/// start with the values in `caches`.
pub(super) fn detecting<'a, I: Isa>(
    program: &'a Program<I>,
    caches: &[u8],
) -> Result<Machine<'a, I, Taint>> {
    let mut machine = Machine::with_tokens(program);
    machine.allow_asking_cpu(Answers::Unknown);
    for (&address, &value) in program.binary.caches.iter().zip(caches) {
        let value = machine.words.constant(value.into());
        machine.store(address, 1, &value)?;
    }
    Ok(machine)
}

/// Returns each combination of values that a finished run may have left in the globals that cache
/// the detected CPU features. Fails if the run read such a global and may have left it unfilled.
pub(super) fn caches_after<I: Isa>(run: &mut Run<I>) -> Result<Vec<Caches>> {
    let (program, states) = (run.machine.program, possible_caches(&mut run.machine)?);
    for (cache, (address, empty)) in
        program.binary.caches.iter().zip(as_loaded(program)?).enumerate()
    {
        ensure!(
            !run.caches_used.contains(address) || states.iter().all(|state| state[cache] != empty),
            "it reads a cache of CPU detection that it does not fill"
        );
    }
    Ok(states)
}

fn possible_caches<I: Isa>(machine: &mut Machine<I, Taint>) -> Result<Vec<Caches>> {
    let mut states = vec![Caches::new()];
    for &address in &machine.program.binary.caches {
        let byte = machine.load(address, 1)?;
        ensure!(byte.secret == 0, "it keeps a secret in a global variable");
        let values = (0..=byte.unknown).filter(|bits| bits & !byte.unknown == 0);
        let longer = |bits| {
            states.iter().map(move |state| [state, &[(byte.value | bits) as u8][..]].concat())
        };
        states = values.flat_map(longer).collect();
        ensure!(states.len() <= MAX_STATES, "its global variables may hold anything");
    }
    Ok(states)
}

/// Explores every execution path depth first, by calling `run` with each list of guessed branch
/// outcomes.
fn on_every_path<'a, I: Isa>(
    run: impl Fn(Vec<bool>) -> Result<Run<'a, I>>,
) -> Result<Vec<Run<'a, I>>> {
    let (mut runs, mut guesses) = (Vec::new(), Vec::new());
    loop {
        let finished = run(guesses)?;
        guesses = finished.machine.guesses.clone().unwrap_or_default();
        runs.push(finished);
        ensure!(runs.len() <= MAX_PATHS, "it has too many paths");
        // A run guesses `false` beyond the end of its list, so the last `false` is the next to
        // flip.
        let Some(last) = guesses.iter().rposition(|&guess| !guess) else { return Ok(runs) };
        guesses.truncate(last);
        guesses.push(true);
    }
}

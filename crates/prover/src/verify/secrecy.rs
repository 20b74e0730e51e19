//! Proves by taint tracking that a whole compiled function, such as Ed25519 signing, is constant
//! time and leaves no secret in a register or on the stack.

use miette::{Result, ensure, miette};

pub use super::operation::{
    Argument, Byte, Operation, Parameter, Path, SEED_BYTES, Trace, VariableTime,
};
use super::outlined::Outlined;
use super::run::Run;
use crate::machine::{Answers, Isa, Machine, Program, StackAlignment, Words, on_every_stack};

/// Executes a compiled function on all inputs at once, by taint tracking. Fails if any branch,
/// address or shift count depends on an input, if the code accesses memory outside its buffers, or
/// if a secret stays in a register or on the stack. Returns the outcome of each execution path.
/// There is one path for each combination of a stack alignment and a value of the one bit, if any,
/// that the function declassifies (makes public).
pub fn prove<I: Isa>(
    program: &Program<I>,
    operation: &Operation,
    outlined: Option<Outlined>,
) -> Result<Vec<Path>> {
    let paths = on_every_stack(|alignment| {
        explore(program, operation, outlined, alignment, |run| {
            run.check_no_secret_on_stack()?;
            run.check_no_secret_in(0..I::REGISTERS)
        })
    });
    Ok(paths?.into_iter().flatten().collect())
}

/// Emulates the function call `operation` on concrete values, with none of its callees skipped.
/// This serves tests, and proves nothing.
pub fn evaluate<I: Isa>(program: &Program<I>, operation: &Operation) -> Result<Path> {
    let mut paths = explore(program, operation, None, StackAlignment::WIDEST, |_| Ok(()))?;
    paths.pop().ok_or_else(|| miette!("it does not return"))
}

fn explore<I: Isa>(
    program: &Program<I>,
    operation: &Operation,
    outlined: Option<Outlined>,
    alignment: StackAlignment,
    at_the_end: impl Fn(&mut Run<I>) -> Result<()>,
) -> Result<Vec<Path>> {
    let (mut start, buffers) = Run::of(program, operation, alignment)?;
    if outlined.is_none() {
        start.machine.allow_asking_cpu(Answers::Ones);
    }
    let declassifier = operation.declassifier.map(|function| function.start);

    let (mut paths, mut pending) = (Vec::new(), vec![(start, None)]);
    while let Some((mut run, declassified)) = pending.pop() {
        while !run.machine.has_returned() && Some(run.machine.pc) != declassifier {
            match outlined {
                Some(outlined) => run.step_or_skip(operation, outlined)?,
                None => run.step()?,
            }
        }
        if run.machine.has_returned() {
            run.machine.check_convention()?;
            at_the_end(&mut run)?;
            let buffers = buffers.iter().map(|buffer| run.bytes(buffer)).collect::<Result<_>>()?;
            paths.push(Path { buffers, declassified, trace: run.trace });
            continue;
        }

        ensure!(declassified.is_none(), "it declassifies more than one bit");
        let argument = run.machine.words.low(&run.machine.registers[I::ARGUMENTS[0]], 1);
        for bit in (0..2).filter(|&bit| argument.unknown == 1 || argument.value == bit) {
            let mut case = run.clone();
            let Machine { words, registers, .. } = &mut case.machine;
            let known = words.constant(bit);
            registers[I::ARGUMENTS[0]] = words.insert(&registers[I::ARGUMENTS[0]], 0, 1, &known);
            case.step()?;
            pending.push((case, Some(bit as u8)));
        }
    }
    Ok(paths)
}

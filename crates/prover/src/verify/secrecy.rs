//! Constant time and the wiping of the stack, for a whole operation as it was compiled.

use miette::{Result, ensure, miette};
use rustc_hash::FxHashMap;

use crate::machine::{Access, EXIT, Function, Isa, Machine, Program, Taint, Tainted, Words};

/// The most stack that an operation may use.
pub(crate) const STACK_BYTES: usize = 16 * 1024;

/// A byte of a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Byte {
    /// This value.
    Known(u8),
    /// Any value. It may not steer the code, but may stay on the stack.
    Public,
    /// Any value. It may do neither.
    Secret,
}

impl Byte {
    /// The values of bytes that must all be known.
    pub fn all_known(bytes: &[Self]) -> Result<Vec<u8>> {
        let value = |byte: &Self| if let Self::Known(value) = byte { Some(*value) } else { None };
        bytes
            .iter()
            .map(value)
            .collect::<Option<_>>()
            .ok_or_else(|| miette!("the result depends on what was never set"))
    }
}

/// An argument of an operation.
#[derive(Clone)]
pub enum Argument {
    /// A number.
    Word(u64),
    /// A pointer to bytes that may only be read.
    Reads(Vec<Byte>),
    /// A pointer to bytes that may also be written.
    Updates(Vec<Byte>),
    /// The same, for a result that is returned in memory. It comes first.
    Returns(Vec<Byte>),
}

/// A call to check.
pub struct Operation<'a> {
    /// What is called.
    pub function: &'a Function,
    /// With what.
    pub arguments: Vec<Argument>,
    /// A function on entry to which the low bit of its argument becomes public, if there is one.
    /// The operation may call it once.
    pub declassifier: Option<&'a Function>,
    /// Whether the CPU says that it has every optional feature, or none.
    pub claims_features: bool,
}

/// One way through an operation.
pub struct Path {
    /// Each argument's buffer at the end. That of a number is empty.
    pub buffers: Vec<Vec<Byte>>,
    /// The bytes of stack that still depend on a secret.
    pub secrets_on_stack: usize,
    /// Each instruction that ran, with the first register that then held a secret.
    pub trace: Trace,
}

/// Instructions by address, each with a register that held a secret when it first ran.
pub type Trace = FxHashMap<u64, Option<usize>>;

/// Runs an operation on all inputs at once, and fails if any branch, address or shift count
/// depends on one, or if it strays from its buffers. Gives a path for each declassified value.
pub fn run<I: Isa>(program: &Program<I>, operation: &Operation) -> Result<Vec<Path>> {
    let mut machine = Machine::new(program, Taint);
    machine.claims_features = operation.claims_features;
    let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
    for argument in &operation.arguments {
        let (bytes, access) = match argument {
            Argument::Word(_) => (&[][..], Access::Read),
            Argument::Reads(bytes) => (&bytes[..], Access::Read),
            Argument::Updates(bytes) | Argument::Returns(bytes) => (&bytes[..], Access::Write),
        };
        let buffer = machine.memory.allocate(bytes.len(), access);
        machine.memory.cells.extend(buffer.clone().step_by(8).zip(bytes.chunks(8).map(word)));
        arguments.push(Taint.constant(if let Argument::Word(value) = argument {
            *value
        } else {
            buffer.start
        }));
        buffers.push(buffer);
    }
    if let [Argument::Returns(_), ..] = operation.arguments[..] {
        machine.pass_result_address(&mut arguments);
    }
    let stack = machine.memory.allocate(STACK_BYTES, Access::Write);
    machine.enter(
        operation.function.start,
        [stack.end, EXIT].map(|address| Taint.constant(address)),
        arguments,
    )?;

    let (mut paths, mut pending) = (Vec::new(), vec![(machine, Trace::default(), false)]);
    while let Some((mut machine, mut trace, has_declassified)) = pending.pop() {
        let declassifier = operation.declassifier.map(|function| function.start);
        while !machine.has_returned() && Some(machine.pc) != declassifier {
            let is_secret = |word: &Tainted| word.secret & 1 == 1;
            trace.entry(machine.pc).or_insert_with(|| machine.registers.iter().position(is_secret));
            machine.step()?;
        }
        if machine.has_returned() {
            let mut bytes = |range: &std::ops::Range<u64>| -> Result<Vec<Byte>> {
                range.clone().map(|address| machine.load(address, 1).map(byte)).collect()
            };
            let secrets_on_stack =
                bytes(&stack)?.into_iter().filter(|&byte| byte == Byte::Secret).count();
            paths.push(Path {
                buffers: buffers.iter().map(bytes).collect::<Result<_>>()?,
                secrets_on_stack,
                trace,
            });
            continue;
        }

        ensure!(!has_declassified, "it declassifies more than one bit");
        let argument = Taint.low(&machine.registers[I::ARGUMENTS[0]], 1);

        for bit in (0..2).filter(|&bit| Taint.known(&argument).is_none_or(|known| known == bit)) {
            let mut case = machine.clone();
            let register = &mut case.registers[I::ARGUMENTS[0]];
            *register = Taint.insert(register, 0, 1, &Taint.constant(bit));
            case.step()?;
            pending.push((case, trace.clone(), true));
        }
    }
    Ok(paths)
}

fn word(bytes: &[Byte]) -> Tainted {
    bytes.iter().rfold(Tainted::default(), |high, byte| {
        let low = match *byte {
            Byte::Known(value) => Taint.constant(value.into()),
            Byte::Public => Taint.low(&Taint.uninitialised(), 8),
            Byte::Secret => Taint.unknown(8),
        };
        Taint.join(&high, &low, 8)
    })
}

fn byte(word: Tainted) -> Byte {
    match word {
        Tainted { secret: 1.., .. } => Byte::Secret,
        Tainted { unknown: 1.., .. } => Byte::Public,
        Tainted { value, .. } => Byte::Known(value as u8),
    }
}

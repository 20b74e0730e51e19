//! Describes a call that is checked for leaks of secrets: its arguments, what it may make public,
//! and the outcome of each of its execution paths.

use miette::{Result, miette};
use rustc_hash::FxHashMap;

use crate::machine::{Access, Function};

/// The most stack, in bytes, that a compiled function under proof may use, together with its
/// callees.
pub(crate) const STACK_BYTES: usize = 64 * 1024;
/// The size in bytes of ML-KEM's matrix seed, which `Operation::seed_declassifier` makes public.
pub const SEED_BYTES: usize = 32;

/// What taint tracking knows about one byte of a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Byte {
    /// The byte always has this value.
    Known(u8),
    /// The byte may have any value. No branch or address may depend on it, but it may be left on
    /// the stack.
    Public,
    /// The byte may have any value. No branch or address may depend on it, and it may not be left
    /// on the stack or in a register.
    Secret,
    /// The byte is a copy of the byte at this index in the declassified seed, which is public.
    OfSeed(usize),
}

impl Byte {
    /// Returns bytes that always have these `values`.
    pub fn known(values: &[u8]) -> Vec<Self> {
        values.iter().copied().map(Self::Known).collect()
    }

    /// Returns the concrete values of `bytes`, and fails if any byte is not known.
    pub fn all_known(bytes: &[Self]) -> Result<Vec<u8>> {
        let value = |byte: &Self| if let Self::Known(value) = byte { Some(*value) } else { None };
        let values = bytes.iter().map(value).collect::<Option<_>>();
        values.ok_or_else(|| miette!("the result depends on an address, or on what was never set"))
    }
}

/// One argument of a function that is checked for leaks of secrets: a constant, a pointer to a
/// buffer, or a message of any length.
#[derive(Clone)]
pub enum Argument {
    /// A constant that is passed by value in a register.
    Word(u64),
    /// A pointer to a buffer. The fields are the buffer's contents, its alignment, and whether the
    /// code may write to it.
    Buffer(Vec<Byte>, u64, Access),
    /// The pointer and the length of an arbitrary message. The code may only pass them on to
    /// SHA-512.
    AnyMessage,
}

/// A call to a compiled function that is to be checked for leaks of secrets. It also lists the data
/// that the function may declassify (treat as public).
pub struct Operation<'a> {
    /// The compiled function to check for leaks of secrets.
    pub function: &'a Function,
    /// The arguments that the function is called with, in order.
    pub arguments: Vec<Argument>,
    /// Whether the first argument is the address of a result that is returned in memory.
    pub returns_in_memory: bool,
    /// A marker function whose call makes the low bit of its argument public. The code under proof
    /// may call the marker once. With `None`, that code may declassify no bit.
    pub declassifier: Option<&'a Function>,
    /// A marker function whose call makes public the ML-KEM matrix seed that its argument points
    /// to. The code under proof may call the marker once.
    pub seed_declassifier: Option<&'a Function>,
    /// The callees that the proof skips, because their time depends on their public arguments.
    pub variable_time: Vec<VariableTime<'a>>,
}

impl<'a> Operation<'a> {
    /// Describes a call that returns nothing in memory and may declassify nothing.
    pub fn new(function: &'a Function, arguments: Vec<Argument>) -> Self {
        let (declassifier, seed_declassifier, variable_time) = Default::default();
        Self {
            function,
            arguments,
            returns_in_memory: false,
            declassifier,
            seed_declassifier,
            variable_time,
        }
    }
}

/// A variable-time function that the proof of constant time skips, after showing that its arguments
/// hold no secret. The proof assumes that the function accesses only its parameters and its stack
/// frame.
pub struct VariableTime<'a> {
    /// The variable-time function, whose calls the constant-time proof skips.
    pub function: &'a Function,
    /// The function's parameters, in order, each of which must hold only public data.
    pub parameters: &'a [Parameter],
    /// The most stack, in bytes, that the function is assumed to use.
    pub frame_bytes: usize,
}

/// How a variable-time function uses one of its parameters: as a number, as a pointer to read from,
/// or as a pointer to write to.
pub enum Parameter {
    /// A number that is passed by value in a register.
    Word,
    /// A pointer to this many bytes, which the function reads.
    Reads(u64),
    /// A pointer to this many bytes, all of which the function writes. The size must be a multiple
    /// of 8.
    Writes(u64),
}

/// The outcome of one execution path through a function that is checked for leaks of secrets.
pub struct Path {
    /// The contents of each `Argument::Buffer` when the checked function returns.
    pub buffers: Vec<Vec<Byte>>,
    /// The value, on this execution path, of the one secret-derived bit that the code may make
    /// public. It is `None` if the code made no bit public.
    pub declassified: Option<u8>,
    /// The instructions and jumps that ran on this execution path.
    pub trace: Trace,
}

/// A record of the instructions that a run executed. The prover's self-checks use it to choose
/// where to insert deliberate faults, which the proof must then reject.
#[derive(Clone, Default)]
pub struct Trace {
    /// Maps the address of each executed instruction to a register that held a secret when the
    /// instruction first ran, if any did.
    pub instructions: FxHashMap<u64, Option<usize>>,
    /// For each jump or call, keyed by its source and target addresses, how many instructions the
    /// run had executed when it first took that jump.
    pub jumps: FxHashMap<[u64; 2], usize>,
    /// The greatest depth that the stack pointer reached, in bytes.
    pub stack_bytes: u64,
}

impl Trace {
    /// Merges the trace of another run into this trace.
    pub fn extend(&mut self, other: Self) {
        self.instructions.extend(other.instructions);
        self.jumps.extend(other.jumps);
        self.stack_bytes = self.stack_bytes.max(other.stack_bytes);
    }
}

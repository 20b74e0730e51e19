//! The assumptions about the function that samples one entry of ML-KEM's matrix, which the proofs
//! of constant time skip.

use keyshare_prover::machine::{Access, Binary, Isa, Program};
use keyshare_prover::verify::secrecy::{
    self, Argument, Byte, Operation, Parameter, SEED_BYTES, Trace, VariableTime,
};
use miette::{Result, ensure};

use crate::contracts::lattice::STREAM_BYTES;

const NAME: &str = "keyshare_kernels::lattice::matrix::public_entry_vartime";
const ENTRY_BYTES: usize = 512;
/// The sampler's parameters: the matrix entry to write, its SHAKE128 output, the seed, and the
/// entry's position.
const PARAMETERS: &[Parameter] = &[
    Parameter::Writes(ENTRY_BYTES as u64),
    Parameter::Reads(STREAM_BYTES as u64),
    Parameter::Reads(SEED_BYTES as u64),
    Parameter::Word,
];
const FRAME_BYTES: usize = 5 * 1024;

/// Finds every compiled copy of the function that samples an entry of ML-KEM's matrix. That
/// function is generic, so there is a copy for each implementation of the `Lattice` trait.
pub(super) fn copies(binary: &Binary) -> Vec<VariableTime<'_>> {
    let functions = binary.functions().iter().filter(|function| function.name == NAME);
    functions
        .map(|function| VariableTime { function, parameters: PARAMETERS, frame_bytes: FRAME_BYTES })
        .collect()
}

/// Tests what the proofs assume of the function that samples an entry of ML-KEM's matrix: it needs
/// only `PARAMETERS`, writes the whole entry, and uses at most `FRAME_BYTES` of stack. Only the
/// compiled copies of that function that ran in the trace `caller` are tested.
///
/// Each copy runs on two streams: one in which rejection sampling accepts every candidate, and one
/// in which it accepts none. The second stream makes the function use the most stack.
pub(super) fn test_assumptions<I: Isa>(program: &Program<I>, caller: &Trace) -> Result<()> {
    let mut copies = copies(program.binary);
    copies.retain(|copy| caller.instructions.contains_key(&copy.function.start));
    for (copy, filler) in copies.iter().flat_map(|copy| [(copy, 0), (copy, 0xff)]) {
        let arguments = vec![
            Argument::Buffer(vec![Byte::Secret; ENTRY_BYTES], 32, Access::Write),
            Argument::Buffer(vec![Byte::Known(filler); STREAM_BYTES], 32, Access::Read),
            Argument::Buffer(vec![Byte::Known(1); SEED_BYTES], 1, Access::Read),
            Argument::Word(0),
        ];
        let path = secrecy::evaluate(program, &Operation::new(copy.function, arguments))?;
        Byte::all_known(&path.buffers[0])?;
        let used = path.trace.stack_bytes + I::RED_ZONE;
        ensure!(
            used <= FRAME_BYTES as u64,
            "the sampler uses {used} bytes of stack, which is more than is assumed"
        );
    }
    Ok(())
}

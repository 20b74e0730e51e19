//! Checks two pieces of code that all backends share: SHA-512, and the clearing of registers after
//! an operation on secrets.

use keyshare_prover::controls::Random;
use keyshare_prover::machine::{Access, Isa, Program};
use keyshare_prover::verify::outlined::HEAD_LENGTHS;
use keyshare_prover::verify::secrecy::{self, Argument, Byte, Operation, Trace};
use miette::{Result, ensure};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use sha2::{Digest, Sha512};

use crate::backends::Platform;

/// The message lengths above 255 bytes at which SHA-512 is checked. Most lie on either side of a
/// length at which the hash needs another block.
const LONGER_MESSAGES: [usize; 10] = [256, 303, 304, 335, 336, 431, 432, 1000, 1024, 4096];

pub(crate) fn message_lengths() -> Vec<usize> {
    (0..=255).chain(LONGER_MESSAGES).collect()
}

pub(crate) fn check_guard<I: Isa>(program: &Program<I>, platform: &Platform) -> Result<Trace> {
    platform.outlined(program.binary)?.check_guard(program, &platform.more_registers())
}

pub(crate) fn check_sha512<I: Isa>(
    program: &Program<I>,
    platform: &Platform,
    lengths: &[usize],
) -> Result<Trace> {
    let outlined = platform.outlined(program.binary)?;
    let (states, mut trace) = outlined.check_first_sha512(program)?;
    let cases = lengths.iter().flat_map(|&message| HEAD_LENGTHS.map(|head| [head, message]));
    let cases: Vec<_> =
        cases.flat_map(|lengths| states.iter().map(move |state| (state, lengths))).collect();
    let traces = cases
        .into_par_iter()
        .map(|(state, lengths)| outlined.check_sha512(program, state, lengths));
    trace.extend(traces.try_reduce(Trace::default, |mut all, more| {
        all.extend(more);
        Ok(all)
    })?);
    Ok(trace)
}

/// Emulates the function that the proofs treat as SHA-512, on random inputs of each checked length.
/// Its digest must match the `sha2` crate's digest of the two inputs, concatenated.
pub(crate) fn test_sha512<I: Isa>(program: &Program<I>, platform: &Platform) -> Result<()> {
    let function = platform.outlined(program.binary)?.sha512;
    message_lengths().into_par_iter().try_for_each(|length| {
        let mut random = Random::seed_from_u64(length as u64);
        HEAD_LENGTHS.into_iter().try_for_each(|head| {
            let bytes: Vec<u8> = (0..head + length).map(|_| random.random()).collect();
            let mut arguments = vec![Argument::Buffer(vec![Byte::Public; 64], 1, Access::Write)];
            for part in [&bytes[..head], &bytes[head..]] {
                arguments.extend([
                    Argument::Buffer(Byte::known(part), 1, Access::Read),
                    Argument::Word(part.len() as u64),
                ]);
            }
            let operation = Operation::new(function, arguments);
            let digest = Byte::all_known(&secrecy::evaluate(program, &operation)?.buffers[0])?;
            ensure!(
                digest[..] == Sha512::digest(&bytes)[..],
                "its digest is wrong for a message of {length} bytes"
            );
            Ok(())
        })
    })
}

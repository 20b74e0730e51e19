//! Runs a routine on concrete arrays that fit its specification ([`ArrayContract`]), to see whether
//! a copy with a deliberate fault gives the same outputs as the original.

use miette::{Result, ensure};
use rand::RngExt;

use super::Random;
use crate::machine::{Function, Isa, Program, ones};
use crate::verify::secrecy::{self, Argument, Byte, Operation};
use crate::verify::{Array, ArrayContract, Postcondition};

/// Checks that two programs give the same outputs for one random input, in which many numbers are
/// at the ends of their ranges. If the postcondition is a congruence, the outputs need only be
/// congruent.
pub fn agree_on_arrays<I: Isa>(
    programs: [&Program<I>; 2],
    function: &Function,
    contract: &ArrayContract,
    random: &mut Random,
) -> Result<()> {
    let arguments = contract
        .arguments
        .iter()
        .map(|(role, array)| Argument::Buffer(edge_bytes(array, random), 8, role.access()));
    let operation = Operation::new(function, arguments.collect());
    let [ours, theirs] = programs.map(|program| secrecy::evaluate(program, &operation));
    let buffers = contract.arguments.iter().zip(ours?.buffers.into_iter().zip(theirs?.buffers));
    for ((_, array), (ours, theirs)) in buffers.filter(|((role, _), _)| role.is_output()) {
        let are_alike = |(a, b): (i64, i64)| match contract.postcondition {
            Postcondition::Congruent(modulus, _) => (a - b) % i64::from(modulus) == 0,
            _ => a == b,
        };
        let (ours, theirs) = (numbers(array, &ours)?, numbers(array, &theirs)?);
        ensure!(
            theirs.iter().all(|number| array.range.contains(number)),
            "a result is out of range"
        );
        ensure!(ours.into_iter().zip(theirs).all(are_alike), "the results differ");
    }
    Ok(())
}

fn edge_bytes(array: &Array, random: &mut Random) -> Vec<Byte> {
    let mut bytes = Vec::from_iter((0..array.bytes).map(|_| random.random::<u8>()));
    for position in 0..array.length {
        let choices =
            [*array.range.start(), *array.range.end(), random.random_range(array.range.clone())];
        let number = choices[random.random_range(0..6).min(2)];
        for (bit, at) in (position * array.bits..).take(array.bits).enumerate() {
            bytes[at / 8] =
                bytes[at / 8] & !(1 << (at % 8)) | ((number >> bit & 1) as u8) << (at % 8);
        }
    }
    Byte::known(&bytes)
}

fn numbers(array: &Array, buffer: &[Byte]) -> Result<Vec<i64>> {
    let bytes = Byte::all_known(&buffer[..array.length * array.bits / 8])?;
    let number = |position: usize| {
        let bits = (position * array.bits..(position + 1) * array.bits).rev();
        let value = bits.fold(0, |high, at| high << 1 | u64::from(bytes[at / 8] >> (at % 8) & 1));
        let is_negative = *array.range.start() < 0 && value >> (array.bits - 1) == 1;
        (if is_negative { value | !ones(array.bits) } else { value }) as i64
    };
    Ok((0..array.length).map(number).collect())
}

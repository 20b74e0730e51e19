//! Encodes each kind of deliberate fault as Arm64 instructions.

use disarm64_defn::InsnClass as C;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Edit, Fault, Random};
use crate::arm64::{Instruction, Offset, SP, Transfer};

pub(super) fn mutate(
    original: &Instruction,
    fault: Fault,
    secret: Option<usize>,
    random: &mut Random,
) -> Option<Vec<u32>> {
    let word = original.word();
    let secret = secret.filter(|&secret| secret < SP).map(|secret| secret as u32);
    Some(match (fault, original.class()) {
        // ADC becomes ADD, and SBC becomes SUB.
        (Fault::DroppedCarry, C::ADDSUB_CARRY) => vec![word & 0xe01f_03ff | 0x0b00_0000],
        (Fault::WrongOperand, _) => vec![with_other_operand(original, random)?],
        (Fault::WrongConstant, C::ADDSUB_IMM) => vec![word ^ 1 << random.random_range(10..16)],
        (Fault::WrongConstant, C::MOVEWIDE) => vec![word ^ 1 << random.random_range(5..11)],
        (Fault::WrongConstant, C::LOG_IMM) => vec![word ^ 1 << 16],
        (Fault::WrongShift, C::BITFIELD) => vec![word ^ 1 << 16],
        (Fault::WrongShift, C::EXTRACT) => vec![word ^ 1 << 10],
        (Fault::SecretBranch, _) => vec![0x3600_0020 | secret?, word], // tbz secret, 0, next
        (Fault::SecretIndex, _) => {
            let secret = secret?;
            vec![
                0x9e67_001f | secret << 5,          // fmov d31, secret
                0x9240_1c00 | secret << 5 | secret, // and secret, secret, 255
                0x3860_6bff | secret << 16,         // ldrb wzr, [sp, secret]
                0x9e66_03e0 | secret,               // fmov secret, d31
                word,
            ]
        }
        (Fault::ProgramAddress | Fault::StackAddress, C::ADDSUB_CARRY) => {
            // X17 temporarily holds the address, so it must not be the result register.
            let result =
                Some(original.field(0, 5) as u32).filter(|result| ![17, 31].contains(result))?;
            vec![
                word,
                0x9e67_023f, // fmov d31, x17
                // The next word is `adr x17, .` or `mov x17, sp`.
                if fault == Fault::ProgramAddress { 0x1000_0011 } else { 0x9100_03f1 },
                0x8b51_c000 | result << 5 | result, // add result, result, x17, lsr 48
                0x9e66_03f1,                        // fmov x17, d31
            ]
        }
        (Fault::MissingFeature, _) => vec![0xcec0_83ff, word], // sha512su0 v31.2d, v31.2d
        (Fault::StrayWrite, _) => {
            Transfer::of(original)
                .filter(|store| !store.loads && matches!(store.offset, Offset::Fixed(_)))?;
            // The base register moves up by 2^17, which is past the stack of any operation, and
            // then moves back.
            let base = original.field(5, 5) as u32 * (1 << 5 | 1);
            vec![word, 0x9140_8000 | base, word, 0xd140_8000 | base]
        }
        _ => return None,
    })
}

/// Encodes an edit as Arm64 instructions. Argument n is in Xn, and the edits clobber X9, which
/// holds nothing at a call.
pub(super) fn edit(edit: Edit) -> Vec<u32> {
    let at = |pointer: usize, offset: u32| offset << 10 | (pointer as u32) << 5;
    match edit {
        Edit::Load(vector, pointer, offset) => {
            vec![0x3dc0_0000 | at(pointer, offset / 16) | vector]
        }
        Edit::Store(vector, pointer, offset) => {
            vec![0x3d80_0000 | at(pointer, offset / 16) | vector]
        }
        Edit::FlipBit(pointer, offset) => vec![
            0x3940_0009 | at(pointer, offset), // ldrb w9, [pointer, offset]
            0x5200_0129,                       // eor w9, w9, 1
            0x3900_0009 | at(pointer, offset), // strb w9, [pointer, offset]
        ],
        // Arm64 has no red zone, but the function's prologue then adds these bytes to its frame.
        Edit::ReadDeadStack => vec![0x3cdf_03e6], // ldur q6, [sp, -16]
        Edit::LeakIf(pointer, length, value) => vec![
            0x3940_0009 | at(pointer, 0),    // ldrb w9, [pointer]
            0xf100_001f | at(length, value), // cmp length, value
            0x9a9f_0129,                     // csel x9, x9, xzr, eq
            0x3600_0029,                     // tbz w9, 0, next
        ],
    }
}

fn with_other_operand(original: &Instruction, random: &mut Random) -> Option<u32> {
    let fields: &[usize] = match original.class() {
        // A load or store gets the offset of the neighbouring place in memory.
        C::LDSTPAIR_OFF => return Some(original.word() ^ 1 << 15),
        C::LDST_POS => return Some(original.word() ^ 1 << 10),
        C::ADDSUB_IMM | C::LOG_IMM | C::BITFIELD => &[0, 5],
        C::ADDSUB_SHIFT | C::ADDSUB_CARRY | C::LOG_SHIFT | C::EXTRACT => &[0, 5, 16],
        C::DP_2SRC | C::DP_3SRC | C::CONDSEL | C::ASIMDSAME => &[0, 5, 16],
        _ => return None,
    };
    let (from, other) = (*fields.choose(random)?, random.random_range(0..18));
    (original.field(from, 5) != other as usize)
        .then(|| original.word() & !(31 << from) | other << from)
}

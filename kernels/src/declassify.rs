//! The one way in which a secret may steer the program.

use core::hint::black_box;

use subtle::Choice;

/// Makes a bit public. The constant-time checks know this function by its name.
#[inline(never)]
pub(crate) fn declassify(bit: Choice) -> bool {
    // valgrind takes what a table gives as public, whatever the index was.
    black_box(&[false, true])[usize::from(bit.unwrap_u8() & 1)]
}

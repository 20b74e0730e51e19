//! The routines on four lanes.

use core::mem::offset_of;

use super::lanes::{CONSTANTS, Constants, Lanes, Scratch};
use crate::field::{Reduced, Wide};
use crate::group::{Addend, BaseRow};

/// A routine on the macros of `lanes.s`, which may also use the named `Constants`.
macro_rules! vector_routine {
    (fn $name:ident($($argument:tt)*); $($line:expr),*; $($constant:ident),* $(; $spare:ident)?) => {
        routine! {
            [lanes = "lanes.s"];
            fn $name($($argument)*);
            $($line),*;
            constants = sym CONSTANTS,
            low_26 = const offset_of!(Constants, low_26),
            low_25 = const offset_of!(Constants, low_25),
            nineteen = const offset_of!(Constants, nineteen),
            two_p = const offset_of!(Constants, two_p),
            left = const offset_of!(Scratch, left),
            right = const offset_of!(Scratch, right),
            right_19 = const offset_of!(Scratch, right_19),
            $($constant = const offset_of!(Constants, $constant),)*
            $($spare = const offset_of!(Scratch, $spare),)?
        }
    };
}

vector_routine! {
    fn spread(out: *mut Lanes, elements: &[Reduced; 4]);
    "v_enter", "v_transpose rsi", "v_split", "v_store rdi", "v_leave";
}

routine! {
    [field = "../field.s"];
    fn gather(out: *mut [Wide; 4], lanes: &Lanes);
    include_str!("gather.s");
}

vector_routine! {
    fn ladder_step_in_lanes(rungs: &mut Lanes, factors: &Lanes, swap: u64, scratch: &mut Scratch);
    include_str!("ladder_step.s");
    a_b_d_c, a_b_a_b, other_half, a24_in_lane_1; spare
}

vector_routine! {
    fn double_in_lanes(point: &mut Lanes, scratch: &mut Scratch);
    include_str!("double.s");
    large_p; spare
}

vector_routine! {
    fn add_in_lanes(point: &mut Lanes, addend: &Addend, subtract: u64, scratch: &mut Scratch);
    include_str!("add.s");
    in_order, exchange_first_pair, g_f_h_g
}

routine! {
    [scan = "../adx/scan.s"];
    fn pick(out: *mut Picked, row: &BaseRow, digit: i64, identity: &Addend);
    "scan_entries",
    "vmovdqu ymm3, [rcx+96]",
    ".irp i, 0, 1, 2, 3", "vmovdqu [rdi+32*\\i], ymm\\i", ".endr",
    "neg rax", "mov [rdi+{is_negative}], rax",
    "vzeroupper", "ret";
    row_size = const size_of::<BaseRow>(),
    is_negative = const offset_of!(Picked, is_negative),
}

/// A table entry, and the sign that it has yet to be given.
#[repr(C, align(32))]
pub(crate) struct Picked {
    pub(super) addend: Addend,
    pub(super) is_negative: u64,
}

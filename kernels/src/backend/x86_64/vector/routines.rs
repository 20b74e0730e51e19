//! The table lookup of every vector backend.

use core::mem::offset_of;

use crate::group::{Addend, BaseRow};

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

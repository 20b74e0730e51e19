//! The macros and the detection trait that the x86-64 and Arm64 assembly backends share.

/// An assembly backend that needs certain CPU features. Only `detect` makes a value of such a type,
/// so holding a value proves that the CPU can run the backend.
pub(crate) trait Detect: Sized {
    /// Returns the backend, or `None` if this CPU lacks a feature that the backend needs.
    fn detect() -> Option<Self>;
}

/// Fails the build if an assembly routine is defined outside a module named `routines`.
///
/// The proofs require pre- and postconditions for each function in such a module, so this check
/// keeps assembly from escaping the proofs. The two exempt routines have two instructions each, and
/// exist only on Arm64 Linux.
pub(super) const fn check_place(module: &str, routine: &str) {
    let is_there = matches!(module.as_bytes().last_chunk(), Some(b"::routines"));
    let is_exempt = matches!(
        (module.as_bytes(), routine.as_bytes()),
        (b"keyshare_kernels::backend::arm64::detect", b"main_id_register")
            | (b"keyshare_kernels::backend::arm64::guard", b"leave_on_this_system")
    );
    assert!(is_there || is_exempt, "a routine must be in a module that is named `routines`");
}

/// Defines a module, named after a formula of `formulas.rs`, with the types of the formula's
/// arguments and a struct `Frame` that lays out its local variables on the stack.
macro_rules! frame {
    ($formula:ident($Acc:ty $(, $Rhs:ty)?) {
        $(let $local:ident = $local_op:ident $local_operands:tt;)*
        $(acc.$field:ident = $field_op:ident $field_operands:tt;)*
    }) => {
        mod $formula {
            use super::*;

            pub(super) type Acc = $Acc;
            $(pub(super) type Rhs = $Rhs;)?
            #[repr(C)]
            pub(super) struct Frame {
                $(pub(super) $local: Wide,)*
            }
        }
    };
}

/// Expands to the byte offset of an operand of a curve formula from `formulas.rs`. For `acc.field`
/// or `rhs.field`, that is the offset within the argument's struct. For a local variable, it is the
/// offset within the formula's `Frame` on the stack.
macro_rules! offset {
    ($formula:ident, acc.$field:ident) => {
        core::mem::offset_of!($formula::Acc, $field)
    };
    ($formula:ident, rhs.$field:ident) => {
        core::mem::offset_of!($formula::Rhs, $field)
    };
    ($formula:ident, $local:ident) => {
        core::mem::offset_of!($formula::Frame, $local)
    };
}

/// Defines trait methods that each call the assembly routine of the same name. If a method returns
/// a value, the routine writes that value through a pointer that is passed as its first argument.
macro_rules! call_routines {
    ($(fn $module:ident::$name:ident($($argument:ident: $Type:ty),*) $(-> $out:ident: $Out:ty )?;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $Type),*) $(-> $Out)? {
            $(let mut $out = core::mem::MaybeUninit::<$Out>::uninit();)?
            // SAFETY: `self` proves the CPU features. The routine keeps to its arguments, and
            // writes all of its result.
            unsafe {
                $module::$name($($out.as_mut_ptr(),)? $($argument),*);
                $($out.assume_init())?
            }
        }
    )*};
}

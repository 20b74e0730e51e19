//! Builds whole routines out of the macros of `field.s`.

/// A naked function whose body is the `$line`s. It is the crate's only way to write assembly.
macro_rules! routine {
    (fn $name:ident($($argument:ident: $Type:ty),*); $($line:expr),*; $($operand:tt)*) => {
        #[unsafe(naked)]
        pub(super) unsafe extern "sysv64" fn $name($($argument: $Type),*) {
            core::arch::naked_asm!(
                include_str!("field.s"),
                $($line,)*
                "fe_forget_macros",
                ".purgem fe_forget_macros",
                $($operand)*
            )
        }
    };
}

/// Expands a formula to one routine: `let c = mul(a, rhs.u)` becomes
/// `fe_mul rsp+(offset of c), rsp+(offset of a), rsi+(offset of u)`.
macro_rules! as_assembly {
    (fn $name:ident($acc:ident: &mut $Acc:ty $(, $rhs:ident: &$Rhs:ty)?) {
        $(let $local:ident = $local_op:ident($($a:ident $(.$a_field:ident)?),*);)*
        $(acc.$field:ident = $field_op:ident($($b:ident $(.$b_field:ident)?),*);)*
    }) => {
        mod $name {
            use super::*;

            pub(super) type Acc = $Acc;
            $(pub(super) type Rhs = $Rhs;)?
            #[repr(C)]
            pub(super) struct Frame {
                $(pub(super) $local: Wide,)*
            }
        }

        routine! {
            fn $name($acc: &mut $Acc $(, $rhs: &$Rhs)?);
            "fe_enter {frame}",
            $(concat!("fe_", stringify!($local_op), " rsp+{}" $(, ", ", address!($a))*),)*
            $(concat!("fe_", stringify!($field_op), " rdi+{}" $(, ", ", address!($b))*),)*
            "fe_leave {frame}";
            $(const offset!($name, $local), $(const offset!($name, $a $(.$a_field)?),)*)*
            $(const offset!($name, acc.$field), $(const offset!($name, $b $(.$b_field)?),)*)*
            frame = const size_of::<$name::Frame>(),
        }
    };
}

macro_rules! address {
    (acc) => {
        "rdi+{}"
    };
    (rhs) => {
        "rsi+{}"
    };
    ($local:ident) => {
        "rsp+{}"
    };
}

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

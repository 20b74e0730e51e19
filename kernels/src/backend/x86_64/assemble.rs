//! Builds whole routines out of assembler macros.

/// A naked function whose body is the `$line`s, which may use the macros in the `$file`s. It is
/// the only way to write x86-64 assembly here, and each has a contract of its name in `proofs/`.
macro_rules! routine {
    ([$($set:ident = $file:literal),*]; fn $name:ident($($argument:ident: $Type:ty),*); $($line:expr),*; $($operand:tt)*) => {
        const _: () = crate::backend::assembly::check_place(module_path!(), stringify!($name));

        #[unsafe(naked)]
        pub(in crate::backend::x86_64) unsafe extern "sysv64" fn $name($($argument: $Type),*) {
            core::arch::naked_asm!(
                $(include_str!($file),)*
                $($line,)*
                // Several routines can land in one assembler file, and each brings its macros.
                $(concat!("forget_", stringify!($set)), concat!(".purgem forget_", stringify!($set)),)*
                $($operand)*
            )
        }
    };
}

/// The routines that are built on the `multiply.s` and `scan.s` of the folder that uses this.
macro_rules! own_routines {
    () => {
        use crate::constants::{MONTGOMERY_FACTOR, ORDER};
        use crate::field::{Reduced, Wide};
        use crate::group::{
            AffineCached, BaseRow, LadderInput, LadderPoints, Point, ProjectiveCached,
        };
        use crate::limbs::Limbs;
        use crate::scalar::Scalar;

        formulas!(as_assembly);

        // A third argument arrives in rdx, which multiplication needs.
        routine! {
            [field = "../field.s", multiply = "multiply.s"];
            fn mul(out: *mut Reduced, a: &Wide, b: &Wide);
            "fe_enter 0", "mov rbp, rdx", "fe_mul rdi, rsi, rbp", "fe_leave 0";
        }

        routine! {
            [field = "../field.s", multiply = "multiply.s"];
            fn square_in_place(a: &mut Reduced);
            "fe_enter 0", "fe_square rdi, rdi", "fe_leave 0";
        }

        routine! {
            [field = "../field.s", multiply = "multiply.s"];
            fn scalar_mul(out: *mut Scalar, a: &Limbs, b: &Scalar);
            include_str!("../scalar_mul.s");
            l0 = const ORDER[0], l1 = const ORDER[1], l2 = const ORDER[2], l3 = const ORDER[3],
            factor = const MONTGOMERY_FACTOR,
        }

        // Negating a point exchanges y + x with y - x, as the scan does, and negates t.
        routine! {
            [field = "../field.s", scan = "scan.s"];
            fn lookup(out: *mut AffineCached, row: &BaseRow, digit: i64, identity: &AffineCached);
            "scan_row", "fe_negate_if rdi+64", "ret";
            row_size = const size_of::<BaseRow>(),
        }
    };
}

/// Expands a formula to one routine.
macro_rules! as_assembly {
    (fn $name:ident($acc:ident: &mut $Acc:ty $(, $rhs:ident: &$Rhs:ty)?) { $($body:tt)* }) => {
        frame!($name($Acc $(, $Rhs)?) { $($body)* });

        formula_routine! {
            [field = "../field.s", multiply = "multiply.s"];
            fn $name($acc: &mut $Acc $(, $rhs: &$Rhs)?);
            ["fe_enter {frame}"] $name { $($body)* } ["fe_leave {frame}"];
        }
    };
}

/// A routine with a formula between other lines: `let c = mul(a, rhs.u)` becomes
/// `fe_mul rsp+(offset of c), rsp+(offset of a), rsi+(offset of u)`.
macro_rules! formula_routine {
    ($files:tt; fn $name:ident $arguments:tt; [$($before:expr),*] $formula:ident {
        $(let $local:ident = $local_op:ident($($a:ident $(.$a_field:ident)?),*);)*
        $(acc.$field:ident = $field_op:ident($($b:ident $(.$b_field:ident)?),*);)*
    } [$($after:expr),*]; $($operand:tt)*) => {
        routine! {
            $files;
            fn $name $arguments;
            $($before,)*
            $(concat!("fe_", stringify!($local_op), " rsp+{}" $(, ", ", address!($a))*),)*
            $(concat!("fe_", stringify!($field_op), " rdi+{}" $(, ", ", address!($b))*),)*
            $($after),*;
            $(const offset!($formula, $local), $(const offset!($formula, $a $(.$a_field)?),)*)*
            $(const offset!($formula, acc.$field), $(const offset!($formula, $b $(.$b_field)?),)*)*
            frame = const size_of::<$formula::Frame>(),
            $($operand)*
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

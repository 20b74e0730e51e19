//! Rust macros that build x86-64 assembly routines from the assembler macros in the `.s` files.

/// Defines an assembly routine: a naked function whose body is the `$line`s.
///
/// The lines may use the assembler macros in each `$file`, and the file must define a macro
/// `forget_$set` that undefines them. All x86-64 assembly goes through `routine!`, and each routine
/// needs pre- and postconditions under the same name in `kernels/proofs`.
macro_rules! routine {
    ([$($set:ident = $file:literal),*]; fn $name:ident($($argument:ident: $Type:ty),*); $($line:expr),*; $($operand:tt)*) => {
        const _: () = crate::backend::assembly::check_place(module_path!(), stringify!($name));

        #[unsafe(naked)]
        pub(in crate::backend::x86_64) unsafe extern "sysv64" fn $name($($argument: $Type),*) {
            core::arch::naked_asm!(
                $(include_str!($file),)*
                $($line,)*
                // rustc may assemble several routines together, and the assembler rejects a macro
                // that is defined twice.
                $(concat!("forget_", stringify!($set)), concat!(".purgem forget_", stringify!($set)),)*
                $($operand)*
            )
        }
    };
}

/// Defines the routines that differ between the `adx` and `baseline` backends. The routines are
/// built on the `multiply.s` and `scan.s` in the calling module's folder.
macro_rules! backend_routines {
    () => {
        use crate::constants::{MONTGOMERY_FACTOR, ORDER};
        use crate::field::{Reduced, Wide};
        use crate::group::{
            AffineCached, BaseRow, LadderInput, LadderPoints, Point, ProjectiveCached,
        };
        use crate::limbs::Limbs;
        use crate::scalar::Scalar;

        formulas!(as_assembly);

        // out = a * b mod p. The pointer b arrives in rdx, which multiplication overwrites, so it
        // moves to rbp.
        routine! {
            [field = "../field.s", multiply = "multiply.s"];
            fn mul(out: *mut Reduced, a: &Wide, b: &Wide);
            "fe_enter 0", "mov rbp, rdx", "fe_mul rdi, rsi, rbp", "fe_leave 0";
        }

        // a = a^2 mod p.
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

        // out = digit * P, where `row` holds P to 16 P. For a negative digit, `scan_row` exchanges
        // y + x with y - x, and `fe_negate_if` completes the negation on the third element.
        routine! {
            [field = "../field.s", scan = "scan.s"];
            fn lookup(out: *mut AffineCached, row: &BaseRow, digit: i64, identity: &AffineCached);
            "scan_row", "fe_negate_if rdi+64", "ret";
            row_size = const size_of::<BaseRow>(),
            entry_size = const size_of::<AffineCached>(),
        }
    };
}

/// Turns a curve formula from `formulas.rs` into an assembly routine of the same name. The routine
/// has `acc` in rdi, `rhs` in rsi, and the formula's local variables on the stack.
macro_rules! as_assembly {
    (fn $name:ident($acc:ident: &mut $Acc:ty $(, $rhs:ident: &$Rhs:ty)?) { $($body:tt)* }) => {
        frame!($name($Acc $(, $Rhs)?) { $($body)* });

        formula_routine! {
            [field = "../field.s", multiply = "multiply.s"];
            fn $name($acc: &mut $Acc $(, $rhs: &$Rhs)?);
            ["fe_enter {frame}"] $name { $($body)* } with no_extra_arguments ["fe_leave {frame}"];
        }
    };
}

/// Defines a routine that runs the `$before` lines, a curve formula, and the `$after` lines.
///
/// Each line of the formula becomes a call to a macro of `field.s`. For example, `let c = mul(a,
/// rhs.u)` becomes `fe_mul rsp+(offset of c), rsp+(offset of a), rsi+(offset of u)`, followed by
/// whatever text `$extra_arguments!(c)` gives.
macro_rules! formula_routine {
    ($files:tt; fn $name:ident $arguments:tt; [$($before:expr),*] $formula:ident {
        $(let $local:ident = $local_op:ident($($a:ident $(.$a_field:ident)?),*);)*
        $(acc.$field:ident = $field_op:ident($($b:ident $(.$b_field:ident)?),*);)*
    } with $extra_arguments:ident [$($after:expr),*]; $($operand:tt)*) => {
        routine! {
            $files;
            fn $name $arguments;
            $($before,)*
            $(concat!(
                "fe_", stringify!($local_op), " rsp+{}" $(, ", ", address!($a))*,
                $extra_arguments!($local)
            ),)*
            $(concat!("fe_", stringify!($field_op), " rdi+{}" $(, ", ", address!($b))*),)*
            $($after),*;
            $(const offset!($formula, $local), $(const offset!($formula, $a $(.$a_field)?),)*)*
            $(const offset!($formula, acc.$field), $(const offset!($formula, $b $(.$b_field)?),)*)*
            frame = const size_of::<$formula::Frame>(),
            $($operand)*
        }
    };
}

/// Expands to an empty string. Pass this macro to `formula_routine!` as `$extra_arguments` if the
/// routine's field operations need no extra arguments.
macro_rules! no_extra_arguments {
    ($local:ident) => {
        ""
    };
}

/// Expands a variable of a curve formula to its address in assembly, such as `"rdi+{}"` for `acc`.
/// The offset is filled in later.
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

//! Rust macros that build Arm64 assembly routines from the assembler macros in the `.s` files.

/// Defines an assembly routine: a naked function whose body is the `$line`s, which may use the
/// assembler macros of `field.s`. All Arm64 assembly goes through `routine!`.
macro_rules! routine {
    (fn $name:ident($($argument:ident: $Type:ty),*) $(-> $Out:ty)?; $($line:expr),*; $($operand:tt)*) => {
        const _: () = crate::backend::assembly::check_place(module_path!(), stringify!($name));

        #[unsafe(naked)]
        pub(in crate::backend::arm64) unsafe extern "C" fn $name($($argument: $Type),*) $(-> $Out)? {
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

/// Defines a routine that may also multiply field elements. The calling module's `multiplier!`
/// macro supplies the text of `schoolbook.s` or `karatsuba.s`.
macro_rules! multiplying_routine {
    (fn $name:ident($($argument:ident: $Type:ty),*); $($line:expr),*; $($operand:tt)*) => {
        routine! {
            fn $name($($argument: $Type),*);
            multiplier!(), $($line,)* "fe_forget_multiplier", ".purgem fe_forget_multiplier";
            $($operand)*
        }
    };
}

/// Turns a curve formula from `formulas.rs` into an assembly routine of the same name. The routine
/// has `acc` in x0, `rhs` in x1, and the formula's local variables on the stack.
///
/// For example, `let c = mul(a, rhs.u)` becomes
/// `fe_mul sp, (offset of c), sp, (offset of a), x1, (offset of u)`.
macro_rules! as_assembly {
    (fn $name:ident($acc:ident: &mut $Acc:ty $(, $rhs:ident: &$Rhs:ty)?) {
        $(let $local:ident = $local_op:ident($($a:ident $(.$a_field:ident)?),*);)*
        $(acc.$field:ident = $field_op:ident($($b:ident $(.$b_field:ident)?),*);)*
    }) => {
        frame!($name($Acc $(, $Rhs)?) { $(let $local = $local_op();)* });

        multiplying_routine! {
            fn $name($acc: &mut $Acc $(, $rhs: &$Rhs)?);
            "fe_save",
            "sub sp, sp, {frame}",
            $(concat!("fe_", stringify!($local_op), " sp, {}" $(, ", ", address!($a))*),)*
            $(concat!("fe_", stringify!($field_op), " x0, {}" $(, ", ", address!($b))*),)*
            "add sp, sp, {frame}",
            "fe_restore",
            "ret";
            $(const offset!($name, $local), $(const offset!($name, $a $(.$a_field)?),)*)*
            $(const offset!($name, acc.$field), $(const offset!($name, $b $(.$b_field)?),)*)*
            frame = const size_of::<$name::Frame>(),
        }
    };
}

/// Expands to the assembly text that addresses an operand of a curve formula, such as `x0, {}`: a
/// base register, and a placeholder for the offset.
macro_rules! address {
    (acc) => {
        "x0, {}"
    };
    (rhs) => {
        "x1, {}"
    };
    ($local:ident) => {
        "sp, {}"
    };
}

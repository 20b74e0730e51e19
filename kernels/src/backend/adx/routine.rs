//! Builds whole routines out of the field macros of `field.s`.

/// The body of a naked function that runs `$line`s with `$frame` bytes of scratch at `rsp`.
macro_rules! field_routine {
    (frame = $frame:expr; $($line:expr),*; $($offset:expr),*) => {
        core::arch::naked_asm!(
            include_str!("field.s"),
            "fe_enter {frame}",
            $($line,)*
            "fe_leave {frame}",
            "fe_forget_macros",
            ".purgem fe_forget_macros",
            $(const $offset,)*
            frame = const $frame,
        )
    };
}

/// Expands a formula to one routine: `let c = mul(a, rhs.u)` becomes
/// `fe_mul rsp+(offset of c), rsp+(offset of a), rsi+(offset of u)`.
macro_rules! as_assembly {
    (fn $name:ident($acc:ident: &mut $Acc:ty $(, $rhs:ident: &$Rhs:ty)?) {
        $(let $local:ident = $local_op:ident($($a:ident $(.$a_field:ident)?),*);)*
        $(acc.$field:ident = $field_op:ident($($b:ident $(.$b_field:ident)?),*);)*
    }) => {
        #[inline]
        fn $name(self, $acc: &mut $Acc $(, $rhs: &$Rhs)?) {
            type Acc = $Acc;
            $(type Rhs = $Rhs;)?
            #[repr(C)]
            struct Frame {
                $($local: Wide,)*
            }

            #[unsafe(naked)]
            unsafe extern "sysv64" fn $name($acc: &mut Acc $(, $rhs: &$Rhs)?) {
                field_routine!(
                    frame = size_of::<Frame>();
                    $(concat!("fe_", stringify!($local_op), " rsp+{}" $(, ", ", address!($a))*),)*
                    $(concat!("fe_", stringify!($field_op), " rdi+{}" $(, ", ", address!($b))*)),*;
                    $(offset!($local), $(offset!($a $(.$a_field)?),)*)*
                    $(offset!(acc.$field) $(, offset!($b $(.$b_field)?))*),*
                )
            }

            // SAFETY: `self` proves the CPU features. Every address in the routine is a field
            // of an argument or of its frame, and it writes only to `acc` and the frame.
            unsafe { $name($acc $(, $rhs)?) }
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
    (acc.$field:ident) => {
        core::mem::offset_of!(Acc, $field)
    };
    (rhs.$field:ident) => {
        core::mem::offset_of!(Rhs, $field)
    };
    ($local:ident) => {
        core::mem::offset_of!(Frame, $local)
    };
}

//! Rust macros that build a vector backend (`avx2` or `ifma`) from the assembly in its folder.

/// Defines an assembly routine that may use the assembler macros of `lanes.s`, and those of the
/// `limbs.s` beside the module that invokes this macro. The assembly can refer to the offset of
/// each field of `Constants` and `Scratch` by the field's name, as in `{bias}`.
macro_rules! vector_routine {
    (fn $name:ident($($argument:tt)*); $($line:expr),*;) => {
        vector_routine! {
            fn $name($($argument)*);
            $($line),*;
            even_mask, odd_mask, nineteen, a24_in_lane_1, bias, large_bias,
            in_order, exchange_first_pair, a_b_d_c, a_b_a_b, other_half, g_f_h_g;
            left, right, right_19, spare
        }
    };
    (fn $name:ident($($argument:tt)*); $($line:expr),*; $($constant:ident),*; $($scratch_field:ident),*) => {
        routine! {
            [lanes = "../vector/lanes.s", limbs = "limbs.s"];
            fn $name($($argument)*);
            $($line),*;
            constants = sym CONSTANTS,
            $($constant = const core::mem::offset_of!(Constants, $constant),)*
            $($scratch_field = const core::mem::offset_of!(Scratch, $scratch_field),)*
        }
    };
}

/// Implements `Arithmetic` for a vector backend whose field elements have `$limbs` limbs.
///
/// The Montgomery ladder and signature verification use the vector assembly in the folder of the
/// module that invokes this macro. Single field operations use the `adx` routines. `$bias` and
/// `$large_bias` go to `Constants::new`, and choose the multiples of p that keep limbs from going
/// negative. Each `$routine` is an additional assembly routine, and each `$extra` method overrides
/// a default of `Arithmetic`.
macro_rules! vector_backend {
    ($Backend:ty, limbs = $limbs:literal, bias = $bias:literal, large_bias = $large_bias:literal; routines { $($routine:item)* } $($extra:item)*) => {
        use crate::backend::x86_64::vector;
        use crate::field::{Reduced, Wide};
        use crate::group::ProjectiveCached;

        type Lanes = vector::Lanes<$limbs>;
        type Scratch = vector::Scratch<$limbs>;
        type Constants = vector::Constants<$limbs>;
        static CONSTANTS: Constants = Constants::new($bias, $large_bias);

        arithmetic!($Backend, super::adx::routines;
            #[inline(always)]
            fn ladder(self) -> impl crate::backend::Ladder {
                vector::InLanes::<Self, $limbs>(self)
            }

            #[inline(always)]
            fn verification(self) -> impl crate::backend::Verification {
                vector::InLanes::<Self, $limbs>(self)
            }

            $($extra)*
        );

        impl vector::Routines<$limbs> for $Backend {
            call_routines! {
                fn routines::spread(elements: &[Reduced; 4]) -> out: Lanes;
                fn routines::gather(lanes: &Lanes) -> out: [Wide; 4];
                fn routines::ladder_step_in_lanes(points: &mut Lanes, factors: &Lanes, swap: u64, scratch: &mut Scratch);
                fn routines::double_in_lanes(point: &mut Lanes, scratch: &mut Scratch);
                fn routines::add_in_lanes(point: &mut Lanes, cached: &ProjectiveCached, subtract: u64, scratch: &mut Scratch);
            }
        }

        mod routines {
            use super::*;

            // Cuts four elements into limbs, and stores element i in lane i of `out`.
            vector_routine! {
                fn spread(out: *mut Lanes, elements: &[Reduced; 4]);
                "v_enter", "v_transpose rsi", "v_split", "v_store rdi", "v_leave";
            }
            vector_routine! {
                fn gather(out: *mut [Wide; 4], lanes: &Lanes);
                include_str!("../vector/gather.s");
            }
            vector_routine! {
                fn ladder_step_in_lanes(points: &mut Lanes, factors: &Lanes, swap: u64, scratch: &mut Scratch);
                include_str!("ladder_step.s");
            }
            vector_routine! {
                fn double_in_lanes(point: &mut Lanes, scratch: &mut Scratch);
                include_str!("double.s");
            }
            vector_routine! {
                fn add_in_lanes(point: &mut Lanes, cached: &ProjectiveCached, subtract: u64, scratch: &mut Scratch);
                include_str!("add.s");
            }
            $($routine)*
        }
    };
}

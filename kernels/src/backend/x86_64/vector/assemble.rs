//! Builds a vector backend from the assembly in its folder.

/// A routine on the macros of `lanes.s` and of the folder's `limbs.s`.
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
    (fn $name:ident($($argument:tt)*); $($line:expr),*; $($constant:ident),*; $($room:ident),*) => {
        routine! {
            [lanes = "../vector/lanes.s", limbs = "limbs.s"];
            fn $name($($argument)*);
            $($line),*;
            constants = sym CONSTANTS,
            $($constant = const core::mem::offset_of!(Constants, $constant),)*
            $($room = const core::mem::offset_of!(Scratch, $room),)*
        }
    };
}

/// Makes `$Backend` the scalar routines of `adx`, with the ladder and verification in lanes of
/// `$limbs` limbs. It takes any more `$routine`s, and then any `$extra` methods.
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

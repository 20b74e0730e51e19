//! Wraps the x86-64 assembly routines in the safe methods of the `Arithmetic` trait.

/// Implements `Arithmetic` for `$Backend`. Multiplications and table lookups call the routines in
/// the module `$own`, and the other methods call the shared routines. The `$extra` methods override
/// the trait's defaults.
macro_rules! arithmetic {
    ($Backend:ty, $($own:ident)::*; $($extra:item)*) => {
        const _: () = {
            use $($own)::* as own;

            use crate::backend::x86_64::shared::routines as shared;
            use crate::field::{Canonical, Inversion, Reduced, Signed, Wide};
            use crate::group::{ProjectiveCached, AffineCached, BaseRow, LadderInput, Point, LadderPoints};
            use crate::limbs::Limbs;
            use crate::scalar::Scalar;

            impl crate::backend::Arithmetic for $Backend {
                call_routines! {
                    fn shared::sum(a: &Wide, b: &Reduced) -> out: Wide;
                    fn shared::difference(a: &Wide, b: &Reduced) -> out: Wide;
                    fn own::mul(a: &Wide, b: &Wide) -> out: Reduced;
                    fn own::square_in_place(a: &mut Reduced);
                    fn shared::canonical(a: &Wide) -> out: Canonical;
                    fn shared::reduce_signed(a: &Signed) -> out: Reduced;
                    fn shared::divsteps(state: &mut Inversion);
                    fn shared::scalar_sum(a: &Scalar, b: &Scalar) -> out: Scalar;
                    fn own::scalar_mul(a: &Limbs, b: &Scalar) -> out: Scalar;
                    fn own::ladder_step(acc: &mut LadderPoints, rhs: &LadderInput);
                    fn own::double(acc: &mut Point);
                    fn own::add(acc: &mut Point, rhs: &ProjectiveCached);
                    fn own::add_affine(acc: &mut Point, rhs: &AffineCached);
                }

                #[inline(always)]
                fn lookup(self, row: &BaseRow, digit: i64) -> AffineCached {
                    let mut found = core::mem::MaybeUninit::uninit();
                    // SAFETY: `self` proves the CPU features. The routine reads `row` and writes
                    // all of `found` at fixed offsets, whatever `digit` is.
                    unsafe {
                        own::lookup(found.as_mut_ptr(), row, digit, &AffineCached::IDENTITY);
                        found.assume_init()
                    }
                }

                $($extra)*
            }
        };
    };
}

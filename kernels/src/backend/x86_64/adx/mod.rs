//! MULX with the ADCX and ADOX carry chains, and AVX2 to scan tables.

use crate::backend::Detect;

/// Proof that this CPU has BMI2, ADX and AVX2. Only `detect` makes one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Adx(());

impl Detect for Adx {
    #[inline]
    fn detect() -> Option<Self> {
        cpufeatures::new!(features, "bmi2", "adx", "avx2");
        features::get().then_some(Self(()))
    }
}

arithmetic!(Adx, routines;);

pub(super) mod routines {
    own_routines!();
}

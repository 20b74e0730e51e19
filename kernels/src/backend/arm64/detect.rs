//! Which kind of multiplier this core has. The answer changes speed, and never a result.

use core::sync::atomic::{AtomicU8, Ordering};

const ARM: u64 = 0x41;
/// Cortex-A53, A35, A55, A57, A72, A73, A75 and A76, Neoverse N1, Cortex-A77 and A76AE.
const SLOW_PARTS: [u64; 11] =
    [0xd03, 0xd04, 0xd05, 0xd07, 0xd08, 0xd09, 0xd0a, 0xd0b, 0xd0c, 0xd0d, 0xd0e];

/// Of the core that first asks. One that cannot be identified is taken to be recent, and so fast.
#[inline]
pub(super) fn multiplier_is_slow() -> bool {
    const UNKNOWN: u8 = 2;
    // Reading the register traps into the kernel.
    static CACHE: AtomicU8 = AtomicU8::new(UNKNOWN);
    if CACHE.load(Ordering::Relaxed) == UNKNOWN {
        let is_slow = |id: u64| id >> 24 & 0xff == ARM && SLOW_PARTS.contains(&(id >> 4 & 0xfff));
        CACHE.store(identity().is_some_and(is_slow).into(), Ordering::Relaxed);
    }
    CACHE.load(Ordering::Relaxed) == 1
}

#[cold]
fn identity() -> Option<u64> {
    const HWCAP_CPUID: libc::c_ulong = 1 << 11;
    // SAFETY: it takes and returns plain numbers.
    let capabilities = unsafe { libc::getauxval(libc::AT_HWCAP) };
    // SAFETY: with this capability, Linux lets a program read the register.
    (capabilities & HWCAP_CPUID != 0).then(|| unsafe { main_id_register() })
}

routine! {
    fn main_id_register() -> u64;
    "mrs x0, midr_el1", "ret";
}

//! Clears the registers after a computation on secrets, such as signing or key agreement.
//!
//! The set of registers depends on the CPU and not on which of this crate's implementations ran,
//! because SHA-512 and the C library's `memcpy` use the widest registers that they find.

/// A record of which vector registers this CPU has, which tells `leave` what to clear. Only `enter`
/// creates a ticket.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Ticket(u64);

/// The `Ticket` value that means that there are no vector registers to clear, because the
/// compilation target forbids them, as an operating system's kernel does.
const NO_VECTORS: u64 = 0;
const SSE: u64 = 1;
const AVX: u64 = 2;
const AVX_512: u64 = 3;

/// Runs before a computation on secrets, such as signing. Detects which vector registers `leave`
/// will have to clear afterwards.
///
/// The proofs find this function by its symbol name, and check it separately from its callers.
#[inline(never)]
pub(crate) fn enter() -> Ticket {
    cpufeatures::new!(avx, "avx");
    cpufeatures::new!(avx_512, "avx", "avx512f");
    let vectors = match () {
        () if avx_512::get() => AVX_512,
        () if avx::get() => AVX,
        () if cfg!(target_feature = "sse2") => SSE,
        () => NO_VECTORS,
    };
    // The proofs track the ticket as a 64-bit word, so the compiler must not narrow it.
    Ticket(core::hint::black_box(vectors))
}

/// Zeroes the caller-saved registers after a computation on secrets, such as signing.
#[inline(always)]
pub(crate) fn leave(ticket: Ticket) {
    // SAFETY: the ticket proves that the CPU has the registers that the routine clears. It touches
    // no memory, and changes only what the calling convention lets it.
    unsafe { routines::leave_guard(ticket) }
}

mod routines {
    use super::{AVX, SSE, Ticket};

    routine! {
        [];
        fn leave_guard(ticket: Ticket);
        include_str!("guard.s");
        sse = const SSE,
        avx = const AVX,
    }
}

//! Sets the DIT (data-independent timing) bit during an operation on secrets, and clears the
//! registers afterwards.
//!
//! With DIT set, Arm promises that the instructions used by the kernels take a time that does not
//! depend on their data. Apple's recent cores also stop prefetching data that looks like an
//! address.

/// The DIT state that `leave` must restore. Bit 0 is set if the core has DIT, and bit 24 is then
/// the previous value of DIT. Only `enter` creates a ticket.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Ticket(u64);

/// The number of the bit in a `Ticket` that says that the core has DIT.
const HAS_DIT_BIT: u32 = 0;
/// The mask of the DIT bit, both in its system register and in a `Ticket`.
const DIT_MASK: u64 = 1 << 24;

/// Starts an operation on secrets, by setting the DIT (data-independent timing) bit if the core has
/// it.
///
/// The proofs find this function by its symbol name, and check it separately from its callers.
#[inline(never)]
pub(crate) fn enter() -> Ticket {
    cpufeatures::new!(dit, "dit");
    // SAFETY: the core has the register, and setting it changes no result.
    if dit::get() { unsafe { routines::set_dit() } } else { Ticket(0) }
}

/// Ends an operation on secrets, by zeroing the caller-saved registers and restoring the DIT
/// (data-independent timing) bit.
#[inline(always)]
pub(crate) fn leave(ticket: Ticket) {
    // SAFETY: the routine restores DIT only if the ticket proves that the core has it. It touches
    // no memory, and changes only what the calling convention lets it.
    unsafe { leave_on_this_system(ticket) }
}

cfg_if::cfg_if! {
    if #[cfg(all(target_os = "linux", any(target_env = "gnu", target_env = "musl")))] {
        // On these targets x18 is a scratch register that may hold a secret. Other systems reserve
        // it.
        routine! {
            fn leave_on_this_system(ticket: Ticket);
            "mov x18, #0", "b {rest}";
            rest = sym routines::leave_guard,
        }
    } else {
        use routines::leave_guard as leave_on_this_system;
    }
}

/// The assembly that sets and restores DIT. It names the DIT register by its encoding,
/// `s3_3_c4_c2_5`, because an assembler for Armv8.0 does not know the register's name.
mod routines {
    use super::{DIT_MASK, HAS_DIT_BIT, Ticket};

    // Sets DIT, and returns a ticket with its previous value.
    routine! {
        fn set_dit() -> Ticket;
        "mrs x0, s3_3_c4_c2_5",
        "orr x0, x0, #{has_dit}",
        "mov x1, #{dit_mask}",
        "msr s3_3_c4_c2_5, x1",
        // Apple asks for a barrier, so that no later instruction runs ahead with the old setting.
        "dsb nsh",
        "isb",
        "ret";
        has_dit = const 1 << HAS_DIT_BIT,
        dit_mask = const DIT_MASK,
    }

    routine! {
        fn leave_guard(ticket: Ticket);
        include_str!("guard.s");
        has_dit_bit = const HAS_DIT_BIT,
        dit_mask = const DIT_MASK,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::{enter, leave};
    use crate::guarded;

    /// Returns whether the DIT bit is set, or `None` on a core that has no DIT bit.
    fn dit() -> Option<bool> {
        let ticket = enter();
        leave(ticket);
        (ticket.0 & 1 == 1).then_some(ticket.0 >> 24 & 1 == 1)
    }

    #[test]
    fn dit_is_set_inside_the_guard_and_restored_after_it() {
        // SAFETY: `getauxval` takes and returns plain numbers.
        let has_dit = unsafe { libc::getauxval(libc::AT_HWCAP) } & libc::HWCAP_DIT != 0;
        let before = dit();
        let inside = guarded::<64, _>(|| [dit(), guarded::<64, _>(dit), dit()]);
        assert_eq!(inside, [has_dit.then_some(true); 3]);
        assert_eq!([before, dit()], [has_dit.then_some(false); 2]);
    }
}

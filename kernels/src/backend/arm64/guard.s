// leave_guard(ticket): zeroes the caller-saved registers and resets the flags, so that no secret
// stays in them. Then restores the DIT bit, if the core has one.
//
//   x0   the `Ticket`, which holds no secret

    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        movi v\i\().2d, #0
    .endr
    // The low halves of v8 to v15 are callee-saved, so only the high halves are cleared.
    .irp i, 8, 9, 10, 11, 12, 13, 14, 15
        mov v\i\().d[1], xzr
    .endr
    .irp i, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
        mov x\i, #0
    .endr
    // The flags can hold a secret bit too.
    cmp x1, x1
    tbz x0, #{has_dit_bit}, 2f
    and x0, x0, #{dit_mask}
    msr s3_3_c4_c2_5, x0
2:
    ret

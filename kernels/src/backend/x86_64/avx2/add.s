// Adds or subtracts, after Hisil, Wong, Carter and Dawson, section 3.1. Subtracting exchanges the
// addend's first two elements, and F with G.
//
//   rdi the point (Y, X, T, Z)    rsi an `Addend`    rdx 1 to subtract

    v_mask edx
    v_enter rcx
    v_indexes ymm14, {in_order}, {exchange_first_pair}
    v_indexes ymm15, {g_f_h_g}, {exchange_first_pair}
    v_transpose rsi
    .irp word, ymm1, ymm3, ymm6, ymm9
        vpermd \word, ymm14, \word
    .endr
    v_split
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        v_set_right ymm\i, \i, 1
    .endr
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vmovdqu ymm\i, [rdi+32*\i]
        vpshufd xmm11, xmm\i, 0x4e
        v_negate ymm10, ymm\i, \i, 0x0c
        vpaddq ymm10, ymm10, ymm11
        vmovdqu [r8+{left}+32*\i], ymm10               // (Y + X, Y - X, T, Z)
    .endr
    v_multiply
    v_carry                                             // (B, A, C, D)

    .irp i, 2, 3, 4, 7, 8, 9, 0, 1, 5, 6
        v_butterflies ymm10, ymm\i, \i, 0x3c            // (H, E, F, G)
        vpermq ymm11, ymm10, 0x94
        vmovdqu [r8+{left}+32*\i], ymm11               // (H, E, E, F)
        vpermd ymm10, ymm15, ymm10
        v_set_right ymm10, \i, 1
    .endr
    v_multiply
    v_carry
    v_store rdi
    v_leave

// add_in_lanes(point, cached, subtract, scratch): adds `cached` to `point`, or subtracts it.
//
// The formula is from Hisil, Wong, Carter and Dawson, "Twisted Edwards curves revisited", section
// 3.1. With the cached point in the form (Y2 + X2, Y2 - X2, 2 d T2, 2 Z2), the formula is two
// four-lane products:
//
//   (B, A, C, D) = (Y + X, Y - X, T, Z) * cached
//   (H, E, F, G) = (B + A, B - A, D - C, D + C)
//   (Y, X, T, Z) = (H, E, E, F) * (G, F, H, G)
//
// Negating the cached point exchanges its first two elements and negates C, which exchanges F with
// G. So a subtraction differs only in two permutations, and takes the same time as an addition.
//
//   rdi     point, in extended coordinates (Y, X, T, Z); its limbs are tight before and after
//   rsi     cached, a `ProjectiveCached`
//   rdx     subtract, which is 0 or 1
//   rcx     scratch
//   ymm14   the permutation of the cached point's elements
//   ymm15   the permutation that makes the last right factor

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
        vpshufd xmm11, xmm\i, .Lswap_lane_pairs
        v_negate ymm10, ymm\i, \i, .Llane_1
        vpaddq ymm10, ymm10, ymm11
        vmovdqu [r8+{left}+32*\i], ymm10                        // (Y + X, Y - X, T, Z)
    .endr
    v_multiply
    v_carry                                                     // (B, A, C, D)

    .irp i, 2, 3, 4, 7, 8, 9, 0, 1, 5, 6
        v_butterflies ymm10, ymm\i, \i, .Llanes_1_2             // (H, E, F, G)
        vpermq ymm11, ymm10, .Lfrom_0_1_1_2
        vmovdqu [r8+{left}+32*\i], ymm11                        // (H, E, E, F)
        vpermd ymm10, ymm15, ymm10
        v_set_right ymm10, \i, 1
    .endr
    v_multiply
    v_carry
    v_store rdi
    v_leave

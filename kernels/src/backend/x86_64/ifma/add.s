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
//   rdi     point, in extended coordinates (Y, X, T, Z); its limbs are loose before and after
//   rsi     cached, a `ProjectiveCached`
//   rdx     subtract, which is 0 or 1
//   rcx     scratch, which this routine does not use
//   ymm14   the permutation of the cached point's elements
//   ymm15   the permutation that makes the last right factor

// Sets limb i of the factors (H, E, E, F) and (G, F, H, G), from the working value (H, E, F, G).
.macro last_factors i, left, right
    vpermq \left, ymm\i, .Lfrom_0_1_1_2
    vpermd \right, ymm15, ymm\i
.endm

    v_mask edx
    v_enter
    v_indexes ymm14, {in_order}, {exchange_first_pair}
    v_indexes ymm15, {g_f_h_g}, {exchange_first_pair}
    v_transpose rsi
    .irp word, ymm1, ymm3, ymm6, ymm9
        vpermd \word, ymm14, \word
    .endr
    v_split
    v_each_limb v_to_right
    .irp i, 0, 1, 2, 3, 4
        vmovdqu ymm10, [rdi+32*\i]
        vpshufd xmm11, xmm10, .Lswap_lane_pairs
        v_negate ymm\i, ymm10, \i, .Llane_1
        vpaddq ymm\i, ymm\i, ymm11
    .endr
    v_carry                                                     // (Y + X, Y - X, T, Z)
    v_each_limb v_to_left
    v_multiply                                                  // (B, A, C, D)

    .irp i, 0, 1, 2, 3, 4
        v_butterflies ymm10, ymm\i, \i, .Llanes_1_2
        vmovdqa ymm\i, ymm10
    .endr
    v_carry                                                     // (H, E, F, G)
    v_each_limb last_factors
    v_multiply
    v_store rdi
    v_leave

.purgem last_factors

// double_in_lanes(point, scratch): doubles `point`.
//
// The formula is from Hisil, Wong, Carter and Dawson, "Twisted Edwards curves revisited", section
// 3.3. It is one four-lane square and one four-lane product:
//
//   (YY, XX, S, ZZ) = (Y, X, X + Y, Z)^2
//   H = XX + YY      G = XX - YY      E = H - S = -2 X Y      F = G + 2 ZZ
//   (Y, X, T, Z) = (H, F, H, F) * (G, E, E, G)
//
// E, F, G and H are each the negative of the paper's value, and the signs cancel in the product.
//
//   rdi   point, in extended coordinates (Y, X, T, Z); its limbs are loose before and after
//   rsi   scratch, which this routine does not use

// Sets limb i of the factors (H, F, H, F) and (G, E, E, G), from the working value (H, G, E, F).
.macro last_factors i, left, right
    vpermq \left, ymm\i, .Lfrom_0_3_0_3
    vpermq \right, ymm\i, .Lfrom_1_2_2_1
.endm

    v_enter
    .irp i, 0, 1, 2, 3, 4
        vpbroadcastq ymm10, [rdi+32*\i]
        vpbroadcastq ymm11, [rdi+32*\i+8]
        vpaddq ymm10, ymm10, ymm11
        vpblendd ymm\i, ymm10, [rdi+32*\i], .Llanes_0_1_3
    .endr
    v_carry                                                     // (Y, X, X + Y, Z)
    v_each_limb v_to_right
    v_square                                                    // (YY, XX, S, ZZ)

    .irp i, 0, 1, 2, 3, 4
        vpermq ymm10, ymm\i, .Lfrom_0_0_0_0
        vpermq ymm11, ymm\i, .Lfrom_1_1_1_1
        v_negate ymm12, ymm10, \i, .Llanes_1_3
        vpaddq ymm11, ymm11, ymm12                              // (H, G, H, G)
        vpaddq ymm12, ymm\i, ymm\i
        v_negate ymm13, ymm\i, \i, .Lall_lanes
        vpblendd ymm12, ymm12, ymm13, .Llane_2                  // (-, -, -S, 2 ZZ)
        vpaddq ymm12, ymm12, ymm11
        vpblendd ymm\i, ymm11, ymm12, .Llanes_2_3
    .endr
    v_carry                                                     // (H, G, E, F)
    v_each_limb last_factors
    v_multiply
    v_store rdi
    v_leave

.purgem last_factors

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
//   rdi   point, in extended coordinates (Y, X, T, Z); its limbs are tight before and after
//   rsi   scratch

    v_enter rsi
    .irp i, 2, 3, 4, 7, 8, 9, 0, 1, 5, 6
        vpbroadcastq ymm10, [rdi+32*\i]
        vpbroadcastq ymm11, [rdi+32*\i+8]
        vpaddq ymm10, ymm10, ymm11
        vpblendd ymm10, ymm10, [rdi+32*\i], .Llanes_0_1_3       // (Y, X, X + Y, Z)
        v_set_right ymm10, \i, 5
    .endr
    v_square
    // S is negated before the carry. Subtracting it afterwards would add a bias to E, and make the
    // limbs of E too large for a right factor.
    .irp i, 0, 5, 1, 6, 2, 7, 3, 8, 4, 9
        vmovdqu ymm10, [rax+{large_bias}+32*\i]
        vpsubq ymm10, ymm10, ymm\i
        vpblendd ymm\i, ymm\i, ymm10, .Llane_2
    .endr
    v_carry
    v_store r8+{spare}                                          // (YY, XX, -S, ZZ)

    .irp i, 2, 3, 4, 7, 8, 9, 0, 1, 5, 6
        vpbroadcastq ymm10, [r8+{spare}+32*\i]
        vpbroadcastq ymm11, [r8+{spare}+32*\i+8]
        vpbroadcastq ymm12, [r8+{spare}+32*\i+16]
        vpbroadcastq ymm13, [r8+{spare}+32*\i+24]
        vpaddq ymm14, ymm11, ymm10                              // H = XX + YY
        vpaddq ymm11, ymm11, [rax+{bias}+32*\i]
        vpsubq ymm11, ymm11, ymm10                              // G = XX - YY
        vpaddq ymm13, ymm13, ymm13
        vpaddq ymm13, ymm13, ymm11                              // F = 2 ZZ + G
        vpaddq ymm12, ymm12, ymm14                              // E = -2 X Y
        vpblendd ymm14, ymm14, ymm13, .Llanes_1_3
        vmovdqu [r8+{left}+32*\i], ymm14                        // (H, F, H, F)
        vpblendd ymm11, ymm11, ymm12, .Llanes_1_2               // (G, E, E, G)
        v_set_right ymm11, \i, 1
    .endr
    v_multiply
    v_carry
    v_store rdi
    v_leave

// ladder_step_in_lanes(points, factors, swap, scratch): one step of the Montgomery ladder.
//
// In the names of RFC 7748, section 5, the step is two four-lane products and one square:
//
//   (A, B, C, D)     = (x2 + z2, x2 - z2, x3 + z3, x3 - z3)
//   (AA, BB, DA, CB) = (A, B, D, C) * (A, B, A, B)
//   E                = AA - BB
//   (x2, z2, x3, z3) = (AA, E, 1, u) * (BB, AA + a24 E, (DA + CB)^2, (DA - CB)^2)
//
// The conditional swap exchanges (A, B) with (C, D). It is folded into the two permutations that
// make the first product's factors, so it moves no data of its own.
//
//   rdi            points = (x2, z2, x3, z3); the limbs are tight before and after
//   rsi            factors = (-, -, 1, u), as `spread` leaves them
//   rdx            swap, which is 0 or 1
//   rcx            scratch
//   ymm14, ymm15   the permutations that make the first product's left and right factors

    v_mask edx
    v_enter rcx
    v_indexes ymm14, {a_b_d_c}, {other_half}
    v_indexes ymm15, {a_b_a_b}, {other_half}
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vmovdqu ymm\i, [rdi+32*\i]
        v_butterflies ymm10, ymm\i, \i, .Llanes_1_3             // (A, B, C, D)
        vpermd ymm11, ymm14, ymm10
        vmovdqu [r8+{left}+32*\i], ymm11
        vpermd ymm10, ymm15, ymm10
        v_set_right ymm10, \i, 1
    .endr
    v_multiply
    v_carry                                                     // (AA, BB, DA, CB)

    .irp i, 0, 2, 3, 4, 7, 8, 9, 1, 5, 6
        v_butterflies ymm10, ymm\i, \i, .Llanes_1_3             // (-, E, DA + CB, DA - CB)
        vpblendd ymm12, ymm\i, ymm10, .Llane_1
        vpblendd ymm12, ymm12, [rsi+32*\i], .Llanes_2_3
        vmovdqu [r8+{left}+32*\i], ymm12                        // (AA, E, 1, u)
        vpmuludq ymm12, ymm10, [rax+{a24_in_lane_1}]
        vpaddq ymm12, ymm12, ymm11
        vmovdqu [r8+{spare}+32*\i], ymm12                       // (BB, AA + a24 E, -, -)
        v_set_right ymm10, \i, 5
    .endr
    v_square
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vpblendd ymm\i, ymm\i, [r8+{spare}+32*\i], .Llanes_0_1
    .endr
    v_carry

    .irp i, 2, 3, 4, 7, 8, 9, 0, 1, 5, 6
        v_set_right ymm\i, \i, 1
    .endr
    v_multiply
    v_carry
    v_store rdi
    v_leave

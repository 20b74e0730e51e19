// A step of the ladder, in the names of RFC 7748.
//
//   rdi (x2, z2, x3, z3)    rsi (1, u) in lanes 2 and 3    rdx the swap bit

    v_mask edx
    v_enter rcx
    v_indexes ymm14, {a_b_d_c}, {other_half}
    v_indexes ymm15, {a_b_a_b}, {other_half}
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vmovdqu ymm\i, [rdi+32*\i]
        v_butterflies ymm10, ymm\i, \i, 0xcc            // (A, B, C, D)
        vpermd ymm11, ymm14, ymm10
        vmovdqu [r8+{left}+32*\i], ymm11
        vpermd ymm10, ymm15, ymm10
        v_set_right ymm10, \i, 1
    .endr
    v_multiply
    v_carry                                             // (AA, BB, DA, CB)

    .irp i, 0, 2, 3, 4, 7, 8, 9, 1, 5, 6
        v_butterflies ymm10, ymm\i, \i, 0xcc            // (-, E, DA + CB, DA - CB)
        vpblendd ymm12, ymm\i, ymm10, 0x0c
        vpblendd ymm12, ymm12, [rsi+32*\i], 0xf0
        vmovdqu [r8+{left}+32*\i], ymm12               // (AA, E, 1, u)
        vpmuludq ymm12, ymm10, [rax+{a24_in_lane_1}]
        vpaddq ymm12, ymm12, ymm11
        vmovdqu [r8+{spare}+32*\i], ymm12              // (BB, AA + a24 E, -, -)
        v_set_right ymm10, \i, 5
    .endr
    v_square
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vpblendd ymm\i, ymm\i, [r8+{spare}+32*\i], 0x0f
    .endr
    v_carry

    .irp i, 2, 3, 4, 7, 8, 9, 0, 1, 5, 6
        v_set_right ymm\i, \i, 1
    .endr
    v_multiply
    v_carry
    v_store rdi
    v_leave

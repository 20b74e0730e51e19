// What does not depend on the radix. Each backend's `limbs.s` has the rest.
//
// rax points to {constants}, with these fields:
//   {even_mask} {odd_mask} {nineteen} {a24_in_lane_1} {bias} {large_bias}
//   {in_order} {exchange_first_pair} {a_b_d_c} {a_b_a_b} {other_half} {g_f_h_g}
// r8 points to a `Scratch`, with these:
//   {left} {right} {right_19} {spare}

.macro v_leave
    vzeroupper
    ret
.endm

// out = limb i of a, with the lanes that `lanes` names (as for VPBLENDD) taken from the bias minus a.
.macro v_negate out, a, i, lanes
    vmovdqu \out, [rax+{bias}+32*\i]
    vpsubq \out, \out, \a
    vpblendd \out, \a, \out, \lanes
.endm

// out = limb i of (a0 + a1, a0 - a1, a2 + a3, a2 - a3) if `lanes` is 0xcc; 0x3c exchanges the last
// two. Leaves (a1, a0, a3, a2) in ymm11.
.macro v_butterflies out, a, i, lanes
    vpshufd ymm11, \a, 0x4e
    v_negate \out, \a, \i, \lanes
    vpaddq \out, \out, ymm11
.endm

// out = the VPERMD indexes at `indexes`, with those at `change` XORed in if ymm15 is all ones.
.macro v_indexes out, indexes, change
    vpand \out, ymm15, [rax+\change]
    vpxor \out, \out, [rax+\indexes]
.endm

// ymm15 = all ones if the register `bit` is 1, and zero if it is 0.
.macro v_mask bit
    neg \bit
    vmovd xmm15, \bit
    vpbroadcastd ymm15, xmm15
.endm

// ymm1, ymm3, ymm6, ymm9 = word 0, 1, 2, 3 of each of the four elements at `at`.
.macro v_transpose at
    vmovdqu xmm10, [\at]
    vmovdqu xmm11, [\at+32]
    vmovdqu xmm12, [\at+16]
    vmovdqu xmm13, [\at+48]
    vinserti128 ymm10, ymm10, [\at+64], 1
    vinserti128 ymm11, ymm11, [\at+96], 1
    vinserti128 ymm12, ymm12, [\at+80], 1
    vinserti128 ymm13, ymm13, [\at+112], 1
    vpunpcklqdq ymm1, ymm10, ymm11
    vpunpckhqdq ymm3, ymm10, ymm11
    vpunpcklqdq ymm6, ymm12, ymm13
    vpunpckhqdq ymm9, ymm12, ymm13
.endm

.macro forget_lanes
    .irp name, leave, negate, butterflies, indexes, mask, transpose
        .purgem v_\name
    .endr
.endm

// The macros that the AVX2 and IFMA backends share. Each backend's `limbs.s` has the macros that
// depend on the radix.
//
// A 256-bit register has four 64-bit vector lanes. The routines work on four field elements at
// once, one in each lane, with one register for each limb. A comment such as (A, B, C, D) lists the
// elements in lanes 0 to 3, and a dash marks a lane whose value is not used.
//
// rax points to {constants}, a `Constants` with fields at these offsets:
//   {even_mask} {odd_mask} {nineteen} {a24_in_lane_1} {bias} {large_bias}
//   {in_order} {exchange_first_pair} {a_b_d_c} {a_b_a_b} {other_half} {g_f_h_g}
// r8 points to a `Scratch`, with fields at these offsets:
//   {left} {right} {right_19} {spare}
// Rust rejects an operand that the assembly never mentions, so these lists must stay complete.

// Masks for VPBLENDD, named for the lanes that they take from the second source. A lane is two
// doublewords, so it has two bits of the mask.
.set .Llane_0, 0x03
.set .Llane_1, 0x0c
.set .Llane_2, 0x30
.set .Llanes_0_1, 0x0f
.set .Llanes_1_2, 0x3c
.set .Llanes_1_3, 0xcc
.set .Llanes_2_3, 0xf0
.set .Llanes_0_1_3, 0xcf
.set .Lall_lanes, 0xff

// Selectors for VPERMQ, named for the source lanes that go to lanes 0, 1, 2 and 3.
.set .Lfrom_0_0_0_0, 0x00
.set .Lfrom_1_1_1_1, 0x55
.set .Lfrom_0_1_1_2, 0x94
.set .Lfrom_0_3_0_3, 0xcc
.set .Lfrom_1_2_2_1, 0x69

// The selector for VPSHUFD that exchanges lane 0 with lane 1, and lane 2 with lane 3.
.set .Lswap_lane_pairs, 0x4e

// Ends a routine. VZEROUPPER spares any SSE code that follows a transition penalty.
.macro v_leave
    vzeroupper
    ret
.endm

// Negates the elements in the lanes that the blend mask `lanes` names, and copies the other lanes.
// `a` and `out` are different registers that hold limb i.
//
// Limbs are unsigned, so -a is computed as bias - a. The bias is a multiple of p whose limbs are at
// least as large as those of a.
.macro v_negate out, a, i, lanes
    vmovdqu \out, [rax+{bias}+32*\i]
    vpsubq \out, \out, \a
    vpblendd \out, \a, \out, \lanes
.endm

// Computes limb i of the sums and differences of neighbouring lanes of a = (a0, a1, a2, a3):
//
//   out = (a0 + a1, a0 - a1, a2 + a3, a2 - a3)   if `lanes` is .Llanes_1_3
//   out = (a0 + a1, a0 - a1, a3 - a2, a2 + a3)   if `lanes` is .Llanes_1_2
//
// Leaves (a1, a0, a3, a2) in ymm11.
.macro v_butterflies out, a, i, lanes
    vpshufd ymm11, \a, .Lswap_lane_pairs
    v_negate \out, \a, \i, \lanes
    vpaddq \out, \out, ymm11
.endm

// Chooses between two permutations without a branch. out = the VPERMD indexes in the constant
// `indexes`, XORed with the constant `change` if ymm15 is all ones.
.macro v_indexes out, indexes, change
    vpand \out, ymm15, [rax+\change]
    vpxor \out, \out, [rax+\indexes]
.endm

// ymm15 = all ones if the 32-bit register `bit` is 1, and zero if it is 0. Changes `bit`.
.macro v_mask bit
    neg \bit
    vmovd xmm15, \bit
    vpbroadcastd ymm15, xmm15
.endm

// Loads four consecutive 256-bit elements from the address `at`, one into each lane. Their words 0,
// 1, 2 and 3 go to ymm1, ymm3, ymm6 and ymm9, where `v_split` expects them.
// Changes ymm10 to ymm13.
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

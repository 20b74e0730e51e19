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
//   rdi            points = (x2, z2, x3, z3); the limbs are loose before and after
//   rsi            factors = (-, -, 1, u), as `spread` leaves them
//   rdx            swap, which is 0 or 1
//   rcx            scratch
//   ymm14, ymm15   the permutations that make the first product's left and right factors

// to += 2 * weight * (the high half of a24 * from), in lane 1. The high half has weight 2^52, which
// is twice the radix. `weight` is 19 if `from` is the top limb, and 1 otherwise.
.macro add_high_half to, from, weight
    vpxor xmm10, xmm10, xmm10
    vpmadd52huq ymm10, \from, [rax+{a24_in_lane_1}]
    vpaddq ymm10, ymm10, ymm10
    .if \weight == 19
        vpmadd52luq \to, ymm10, [rax+{nineteen}]
    .else
        vpaddq \to, \to, ymm10
    .endif
.endm

// Sets lanes 0 and 1 of limb i of the working value to (BB, AA + a24 E), given (BB, AA) in the
// scratch space. Lane 1 of `limb` is limb i of E, and lane 1 of `below` is the limb below that, or
// the top limb if i is 0.
.macro add_a24_e i, limb, below, weight
    vmovdqu ymm11, [r8+{spare}+32*\i]
    vpmadd52luq ymm11, \limb, [rax+{a24_in_lane_1}]
    add_high_half ymm11, \below, \weight
    vpblendd ymm\i, ymm\i, ymm11, .Llanes_0_1
.endm

// Sets limb i of the factors (A, B, D, C) and (A, B, A, B), from the working value (A, B, C, D).
.macro first_factors i, left, right
    vpermd \left, ymm14, ymm\i
    vpermd \right, ymm15, ymm\i
.endm

// Sets limb i of the left factor (AA, E, 1, u), from the working value (AA, E, -, -).
.macro last_factor i, left, right
    vpblendd ymm10, ymm\i, [rsi+32*\i], .Llanes_2_3
    vmovdqa64 \left, ymm10
.endm

    v_mask edx
    v_enter rcx
    v_indexes ymm14, {a_b_d_c}, {other_half}
    v_indexes ymm15, {a_b_a_b}, {other_half}
    .irp i, 0, 1, 2, 3, 4
        vmovdqu ymm10, [rdi+32*\i]
        v_butterflies ymm\i, ymm10, \i, .Llanes_1_3
    .endr
    v_carry                                                     // (A, B, C, D)
    v_each_limb first_factors
    v_multiply                                                  // (AA, BB, DA, CB)

    vpxor xmm12, xmm12, xmm12
    .irp i, 0, 1, 2, 3, 4
        vpshufd ymm11, ymm\i, .Lswap_lane_pairs
        vmovdqu [r8+{spare}+32*\i], ymm11
        vpblendd ymm11, ymm11, ymm12, .Llane_0
        v_negate ymm10, ymm\i, \i, .Llanes_1_3
        vpaddq ymm\i, ymm10, ymm11
    .endr
    v_carry                                                     // (AA, E, DA + CB, DA - CB)
    v_each_limb v_to_right
    v_each_limb last_factor
    v_square
    // These sums do not depend on the square. They come after it because the CPU runs older
    // instructions first, and the square is on the critical path.
    add_a24_e 0, ymm21, ymm25, 19
    add_a24_e 1, ymm22, ymm21, 1
    add_a24_e 2, ymm23, ymm22, 1
    add_a24_e 3, ymm24, ymm23, 1
    add_a24_e 4, ymm25, ymm24, 1
    v_carry
    v_each_limb v_to_right

    v_multiply
    v_store rdi
    v_leave

.purgem add_high_half
.purgem add_a24_e
.purgem first_factors
.purgem last_factor

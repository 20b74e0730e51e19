// Arithmetic mod p on four field elements at once, with AVX2. `vector/lanes.s` gives the notation.
//
// VPMULUDQ multiplies 32 bits by 32, so an element has ten limbs in radix 2^25.5. Limb i has weight
// 2^ceil(25.5 i), which gives even limbs 26 bits and odd limbs 25.
//
// A limb is "tight" if it is at most 2^18 above 2^26 (even limbs) or 2^25 (odd limbs). A product's
// right factor may have limbs of three times the tight bound, so that 19 times a limb fits in 32
// bits. The left factor may have limbs of five times the tight bound.
//
//   ymm0..ymm9     the working value, with limb i in ymm i
//   ymm10..ymm13   scratch
//   ymm14, ymm15   left to the routine
//   rax            the `Constants`
//   r8             the `Scratch`, which holds the left factor, the right factor and 19 times it
//   rcx            the address of limb 4 of the right factor
//   rdx            the address of limb 6 of 19 times the right factor
//
// rcx and rdx point into the middle of their arrays, so that the most used limbs are within a
// one-byte displacement. With longer instructions, a ladder step overflows the micro-op cache.

// Starts a routine: sets rax, and also r8, rcx and rdx if a register `scratch` points to a
// `Scratch`.
.macro v_enter scratch
    lea rax, [rip+{constants}]
    .ifnb \scratch
        mov r8, \scratch
        lea rcx, [r8+{right}+32*4]
        lea rdx, [r8+{right_19}+32*6]
    .endif
.endm

// Stores the working value as a `Lanes` at the address `at`.
.macro v_store at
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vmovdqu [\at+32*\i], ymm\i
    .endr
.endm

// Stores the register `limb` as limb i of the right factor. If i >= `first`, also stores 19 times
// the limb, and changes `limb`. `v_multiply` needs that multiple from limb 1 up, and `v_square`
// from limb 5 up.
.macro v_set_right limb, i, first
    vmovdqu [rcx+32*(\i-4)], \limb
    .if \i >= \first
        vpmuludq \limb, \limb, [rax+{nineteen}]
        vmovdqu [rdx+32*(\i-6)], \limb
    .endif
.endm

// Adds the product of `left`, which stands for limb i, and limb j of the right factor to limb i + j
// of the working value. Since 2^255 = 19, a term with i + j >= 10 goes to limb i + j - 10 and uses
// 19 times the right limb. The terms with i = 0 come first, and overwrite the working value.
.macro v_term left, i, j
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        .if \i == 0 && \j == \k
            vpmuludq ymm\k, \left, [rcx+32*(\j-4)]
        .elseif \i + \j == \k
            vpmuludq ymm13, \left, [rcx+32*(\j-4)]
            vpaddq ymm\k, ymm13, ymm\k
        .elseif \i + \j == \k + 10
            vpmuludq ymm13, \left, [rdx+32*(\j-6)]
            vpaddq ymm\k, ymm13, ymm\k
        .endif
    .endr
.endm

// The working value = the left factor * the right factor, with limbs that still need `v_carry`.
//
// The weight of an odd limb is rounded up by half a bit. If i and j are both odd, the product of
// limbs i and j therefore has twice the weight of limb i + j, and is doubled.
.macro v_multiply
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vmovdqu ymm10, [r8+{left}+32*\i]
        .if \i % 2
            vpaddq ymm11, ymm10, ymm10
        .endif
        .irp j, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
            .if (\i % 2) && (\j % 2)
                v_term ymm11, \i, \j
            .else
                v_term ymm10, \i, \j
            .endif
        .endr
    .endr
.endm

// The working value = the square of the right factor, with limbs that still need `v_carry`.
//
// Only the terms with i <= j are computed. A term is doubled if i < j, and doubled again if i and j
// are both odd, as in `v_multiply`. ymm10, ymm11 and ymm12 hold 1, 2 and 4 times limb i.
.macro v_square
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vmovdqu ymm10, [rcx+32*(\i-4)]
        vpaddq ymm11, ymm10, ymm10
        .if (\i % 2) && \i < 9
            vpaddq ymm12, ymm11, ymm11
        .endif
        .irp j, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
            .if \j == \i && (\i % 2) == 0
                v_term ymm10, \i, \j
            .elseif \j > \i && (\i % 2) && (\j % 2)
                v_term ymm12, \i, \j
            .elseif \j >= \i
                v_term ymm11, \i, \j
            .endif
        .endr
    .endr
.endm

// Cuts limb `from` down to its 26 or 25 bits, and adds the excess to limb `to`.
.macro v_carry_limb from, to
    .if \from % 2
        vpsrlq ymm10, ymm\from, 25
        vpand ymm\from, ymm\from, [rax+{odd_mask}]
    .else
        vpsrlq ymm10, ymm\from, 26
        vpand ymm\from, ymm\from, [rax+{even_mask}]
    .endif
    vpaddq ymm\to, ymm10, ymm\to
    .if \to == 0
        // A carry out of limb 9 is worth 19 = 1 + 2 + 16, and may be too wide for VPMULUDQ.
        vpsllq ymm11, ymm10, 4
        vpaddq ymm10, ymm10, ymm10
        vpaddq ymm0, ymm0, ymm11
        vpaddq ymm0, ymm0, ymm10
    .endif
.endm

// Makes every limb of the working value tight. Two chains of carries, from limb 0 and from limb 5,
// are interleaved to halve the latency. Limbs 0, 1, 5 and 6 are finished last, so the loops that
// consume the result usually take the other limbs first.
.macro v_carry
    v_carry_limb 5, 6
    v_carry_limb 0, 1
    v_carry_limb 6, 7
    v_carry_limb 1, 2
    v_carry_limb 7, 8
    v_carry_limb 2, 3
    v_carry_limb 8, 9
    v_carry_limb 3, 4
    v_carry_limb 9, 0
    v_carry_limb 4, 5
    v_carry_limb 0, 1
    v_carry_limb 5, 6
.endm

// limb = the low `bits` bits of `word`, and rest = word >> bits. `mask` is the offset of the
// constant 2^bits - 1. Either output may be the same register as `word`.
.macro v_take limb, rest, word, bits, mask
    .ifc \limb,\word
        vpsrlq \rest, \word, \bits
        vpand \limb, \word, [rax+\mask]
    .else
        vpand \limb, \word, [rax+\mask]
        vpsrlq \rest, \word, \bits
    .endif
.endm

// Moves the low `bits` bits of `word` into `limb`, above the 13 bits that `limb` already holds, and
// shifts `word` right by `bits`.
.macro v_top_up limb, word, bits
    vpsllq ymm10, \word, 64 - \bits
    vpsrlq ymm10, ymm10, 64 - \bits - 13
    vpaddq \limb, \limb, ymm10
    vpsrlq \word, \word, \bits
.endm

// The working value = the four elements that `v_transpose` loaded, cut into limbs. Limb 9 gets up
// to 26 bits, because an element may have 256 bits.
.macro v_split
    v_take ymm0, ymm1, ymm1, 26, {even_mask}
    v_take ymm1, ymm2, ymm1, 25, {odd_mask}
    v_top_up ymm2, ymm3, 13
    v_take ymm3, ymm4, ymm3, 25, {odd_mask}
    v_take ymm5, ymm6, ymm6, 25, {odd_mask}
    v_take ymm6, ymm7, ymm6, 26, {even_mask}
    v_top_up ymm7, ymm9, 12
    v_take ymm8, ymm9, ymm9, 26, {even_mask}
.endm

// out = limb i + 2^26 * limb (i + 1), for an even i and the lane at rsi. The result is below 2^52.
.macro v_pair out, i
    mov \out, [rsi+32*(\i+1)]
    shl \out, 26
    add \out, [rsi+32*\i]
.endm

// r8, r9, r10, r11, rdx = the element in the lane at rsi, as five limbs in radix 2^51. The input
// must be tight, and each output is below 2^52.
.macro v_lane
    v_pair r8, 0
    v_pair r9, 2
    v_pair r10, 4
    v_pair r11, 6
    v_pair rdx, 8
.endm

.macro forget_limbs
    .irp name, enter, store, set_right, term, multiply, square, carry_limb, carry, take, top_up, split, pair, lane
        .purgem v_\name
    .endr
.endm

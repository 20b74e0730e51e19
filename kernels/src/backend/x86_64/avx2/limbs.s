// Four field elements at once, one in each 64-bit lane, as ten vectors of limbs that have 26 and 25
// bits in turn. The working value is in ymm0..ymm9, and ymm10..ymm15 are scratch.
//
// A *tight* limb is at most 2^18 above its 26 or 25 bits. A factor may have three times a tight
// limb's bound, so that 19 times it fits VPMULUDQ's 32 bits; a left factor may have five times.
//
//   rax `Constants`    r8 `Scratch`    rcx the right factor's limb 4    rdx limb 6 of 19 times it
//
// Those two put the limbs that are read most within a one-byte displacement. Without that, a
// ladder step overflows the cache of decoded instructions.

.macro v_enter scratch
    lea rax, [rip+{constants}]
    .ifnb \scratch
        mov r8, \scratch
        lea rcx, [r8+{right}+32*4]
        lea rdx, [r8+{right_19}+32*6]
    .endif
.endm

.macro v_store at
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vmovdqu [\at+32*\i], ymm\i
    .endr
.endm

// Makes `limb` limb i of the right factor, with its multiple if the limbs from `first` need one.
// Changes `limb`.
.macro v_set_right limb, i, first
    vmovdqu [rcx+32*(\i-4)], \limb
    .if \i >= \first
        vpmuludq \limb, \limb, [rax+{nineteen}]
        vmovdqu [rdx+32*(\i-6)], \limb
    .endif
.endm

// Adds `left` times limb j of the right factor to the column where limb i of a left factor puts it.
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

// The working value = the left factor times the right, not yet carried. Two odd limbs each stand
// half a bit high, so their product counts twice.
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

// The working value = the square of the right factor, not yet carried.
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
        // 2^255 = 1 + 2 + 16
        vpsllq ymm11, ymm10, 4
        vpaddq ymm10, ymm10, ymm10
        vpaddq ymm0, ymm0, ymm11
        vpaddq ymm0, ymm0, ymm10
    .endif
.endm

// Makes the working value tight, on two chains.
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

// `limb` = the low bits of `word`, and `rest` the others.
.macro v_take limb, rest, word, bits, mask
    .ifc \limb,\word
        vpsrlq \rest, \word, \bits
        vpand \limb, \word, [rax+\mask]
    .else
        vpand \limb, \word, [rax+\mask]
        vpsrlq \rest, \word, \bits
    .endif
.endm

// Moves the low `bits` bits of `word` into `limb`, which has 13.
.macro v_top_up limb, word, bits
    vpsllq ymm10, \word, 64 - \bits
    vpsrlq ymm10, ymm10, 64 - \bits - 13
    vpaddq \limb, \limb, ymm10
    vpsrlq \word, \word, \bits
.endm

// Cuts what `v_transpose` left into limbs. The last has 26 bits, as an element may have 256.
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

// out = limbs i and i + 1 of the lane at rsi, which make 51 bits and a little.
.macro v_pair out, i
    mov \out, [rsi+32*(\i+1)]
    shl \out, 26
    add \out, [rsi+32*\i]
.endm

// r8..r11 and rdx = the lane at rsi, in radix 2^51, with the last below 2^52.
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

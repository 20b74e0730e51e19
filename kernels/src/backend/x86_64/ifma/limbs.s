// Four field elements at once, one in each 64-bit lane, as five vectors of 51-bit limbs. The
// working value is in ymm0..ymm4, and ymm5..ymm13 are scratch.
//
// A factor must have limbs below 2^52, so sums are carried just before they are multiplied.
// Products are not, and stay *loose*: below 2^60.

.macro v_enter scratch
    lea rax, [rip+{constants}]
    .ifnb \scratch
        mov r8, \scratch
    .endif
.endm

.macro v_store at
    .irp i, 0, 1, 2, 3, 4
        vmovdqu [\at+32*\i], ymm\i
    .endr
.endm

// Adds one half of limb i of the factor at `left` times limb j of the right one to its column.
// The low half of a product is in column i + j, and the high half counts twice in the next.
.macro v_term half, i, j
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        .if \half == 0 && \i + \j == \k
            vpmadd52luq ymm\k, ymm10, [r8+{right}+32*\j]
        .elseif \half == 1 && \i + \j + 1 == \k
            vpmadd52huq ymm\k, ymm10, [r8+{right}+32*\j]
        .endif
    .endr
.endm

// The same for all i and j, or for i < j (`which` 1), or for i = j (`which` 2).
.macro v_terms half, left, which=0
    .irp i, 0, 1, 2, 3, 4
        vmovdqu ymm10, [r8+\left+32*\i]
        .irp j, 0, 1, 2, 3, 4
            .if \which == 0 || (\which == 1 && \i < \j) || (\which == 2 && \i == \j)
                v_term \half, \i, \j
            .endif
        .endr
    .endr
.endm

.macro v_clear_columns
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vpxor xmm\k, xmm\k, xmm\k
    .endr
.endm

.macro v_double_columns
    .irp k, 1, 2, 3, 4, 5, 6, 7, 8, 9
        vpaddq ymm\k, ymm\k, ymm\k
    .endr
.endm

// low += 19 * high, as 1 + 2 + 16. A column is too wide for IFMA.
.macro v_fold_column low, high
    vpsllq ymm10, \high, 4
    vpaddq \low, \low, \high
    vpaddq \high, \high, \high
    vpaddq \high, \high, ymm10
    vpaddq \low, \low, \high
.endm

.macro v_fold
    v_fold_column ymm0, ymm5
    v_fold_column ymm1, ymm6
    v_fold_column ymm2, ymm7
    v_fold_column ymm3, ymm8
    v_fold_column ymm4, ymm9
.endm

// The working value = the left factor times the right, loose.
.macro v_multiply
    v_clear_columns
    v_terms 1, {left}
    v_double_columns
    v_terms 0, {left}
    v_fold
.endm

// The working value = the square of the right factor, loose.
.macro v_square
    v_clear_columns
    v_terms 1, {right}, 1
    v_double_columns
    v_terms 1, {right}, 2
    v_terms 0, {right}, 1
    v_double_columns
    v_terms 0, {right}, 2
    v_fold
.endm

// Makes the working value fit to be a factor.
.macro v_carry
    vpsrlq ymm5, ymm0, 51
    vpsrlq ymm6, ymm1, 51
    vpsrlq ymm7, ymm2, 51
    vpsrlq ymm8, ymm3, 51
    vpsrlq ymm9, ymm4, 51
    .irp i, 0, 1, 2, 3, 4
        vpand ymm\i, ymm\i, [rax+{even_mask}]
    .endr
    vpmadd52luq ymm0, ymm9, [rax+{nineteen}]
    vpaddq ymm1, ymm1, ymm5
    vpaddq ymm2, ymm2, ymm6
    vpaddq ymm3, ymm3, ymm7
    vpaddq ymm4, ymm4, ymm8
.endm

// Moves the low `bits` bits of `word` to the top of `limb`, and the others to `rest`.
.macro v_top_up limb, rest, word, bits
    vpsllq ymm10, \word, 64 - \bits
    vpsrlq \rest, \word, \bits
    vpsrlq ymm10, ymm10, 13
    vpaddq \limb, \limb, ymm10
.endm

// Cuts what `v_transpose` left into limbs. The last has 52 bits, as an element may have 256.
.macro v_split
    vpand ymm0, ymm1, [rax+{even_mask}]
    vpsrlq ymm1, ymm1, 51
    v_top_up ymm1, ymm2, ymm3, 38
    v_top_up ymm2, ymm3, ymm6, 25
    v_top_up ymm3, ymm4, ymm9, 12
.endm

// r8..r11 and rdx = the lane at rsi, with the last below 2^51.
.macro v_lane
    mov rdx, [rsi+128]
    mov r8, rdx
    shr r8, 51
    imul r8, r8, 19
    shl rdx, 13
    shr rdx, 13
    add r8, [rsi]
    mov r9, [rsi+32]
    mov r10, [rsi+64]
    mov r11, [rsi+96]
.endm

.macro forget_limbs
    .irp name, enter, store, term, terms, clear_columns, double_columns, fold_column, fold, multiply, square, carry, top_up, split, lane
        .purgem v_\name
    .endr
.endm

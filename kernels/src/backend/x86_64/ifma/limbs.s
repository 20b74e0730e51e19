// Arithmetic mod p on four field elements at once, with AVX-512 IFMA on 256-bit registers.
// `vector/lanes.s` gives the notation.
//
// An element has five limbs in radix 2^51. VPMADD52LUQ and VPMADD52HUQ multiply the low 52 bits of
// two lanes, and add the low or the high 52 bits of the product to a third. A factor must therefore
// have limbs below 2^52, so a value goes through `v_carry` just before it is multiplied. A product
// is not carried, and has "loose" limbs, which are below 2^60.
//
//   ymm0..ymm4                  the working value, with limb i in ymm i
//   ymm16..ymm20                the left factor
//   ymm21..ymm25                the right factor
//   ymm5..ymm13, ymm26..ymm31   scratch
//   ymm14, ymm15                left to the routine
//   rax                         the `Constants`
//   r8                          the `Scratch`, if the routine uses one
//
// The factors stay in registers because each formula is one chain of dependent products, which
// stores and loads would lengthen.

// Starts a routine: sets rax, and also r8 if a register `scratch` points to a `Scratch`.
.macro v_enter scratch
    lea rax, [rip+{constants}]
    .ifnb \scratch
        mov r8, \scratch
    .endif
.endm

// Stores the working value as a `Lanes` at the address `at`.
.macro v_store at
    .irp i, 0, 1, 2, 3, 4
        vmovdqu [\at+32*\i], ymm\i
    .endr
.endm

// Calls the macro `step` for each limb, with the limb's number and its registers in the left and
// the right factor.
.macro v_each_limb step
    \step 0, ymm16, ymm21
    \step 1, ymm17, ymm22
    \step 2, ymm18, ymm23
    \step 3, ymm19, ymm24
    \step 4, ymm20, ymm25
.endm

// Copies limb i of the working value to the left factor. It is a `step` for `v_each_limb`.
.macro v_to_left i, left, right
    vmovdqa64 \left, ymm\i
.endm

// Copies limb i of the working value to the right factor. It is a `step` for `v_each_limb`.
.macro v_to_right i, left, right
    vmovdqa64 \right, ymm\i
.endm

// Zeroes the accumulators of a product, which has ten columns of weight 2^(51 k).
//
// The product of limbs i and j is low + 2^52 high. So the low half belongs in column i + j, and the
// high half counts twice in column i + j + 1. Each column has a first sum, and a second sum that
// counts twice. With two sums, no chain of dependent additions is longer than five.
//
//   column            0   1   2   3   4   5   6   7   8   9
//   first sum, ymm    0   1   2   3   4   5   6   7   8
//   second sum, ymm       26  27  28  29  30  31  10  11  9
.macro v_clear_columns
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
        vpxor xmm\k, xmm\k, xmm\k
    .endr
    .irp k, 26, 27, 28, 29, 30, 31
        vpxorq xmm\k, xmm\k, xmm\k
    .endr
.endm

// Adds the low half of a * b to `low`, and the high half to `high`. All four are register numbers.
.macro v_term a, b, low, high
    vpmadd52huq ymm\high, ymm\a, ymm\b
    vpmadd52luq ymm\low, ymm\a, ymm\b
.endm

// Multiplies register number `a` by each limb j of the right factor, and adds the halves to the
// registers numbered low j and high j. The highest columns go first, because they take longest to
// fold.
.macro v_row a, low0, low1, low2, low3, low4, high0, high1, high2, high3, high4
    v_term \a, 25, \low4, \high4
    v_term \a, 24, \low3, \high3
    v_term \a, 23, \low2, \high2
    v_term \a, 22, \low1, \high1
    v_term \a, 21, \low0, \high0
.endm

// sum += 2 * second, for two register numbers. Changes `second`.
.macro v_add_twice sum, second
    vpaddq ymm\second, ymm\second, ymm\second
    vpaddq ymm\sum, ymm\sum, ymm\second
.endm

// Adds twice the second sums of columns 5 to 8 to their first sums.
.macro v_join_high_columns
    v_add_twice 8, 11
    v_add_twice 7, 10
    v_add_twice 6, 31
    v_add_twice 5, 30
.endm

// low += 19 * high + 2 * second, for register numbers, of which `second` is optional. This folds
// column k + 5 into column k, by 2^255 = 19.
//
// A column is too wide for IFMA, so 19 is taken as 1 + 2 + 16. The sum `low` is the last to be
// ready, so it goes through the fewest additions. Changes `high`, `second`, ymm12 and ymm13.
.macro v_fold_column low, high, second
    vpsllq ymm12, ymm\high, 4
    vpaddq ymm13, ymm\high, ymm\high
    .ifnb \second
        v_add_twice \high, \second
    .endif
    vpaddq ymm12, ymm12, ymm13
    vpaddq ymm\low, ymm\low, ymm\high
    vpaddq ymm\low, ymm\low, ymm12
.endm

// The working value = the left factor * the right factor, with loose limbs. The factors are
// unchanged.
.macro v_multiply
    v_clear_columns
    v_row 20, 4, 5, 6, 7, 8, 30, 31, 10, 11, 9
    v_row 19, 3, 4, 5, 6, 7, 29, 30, 31, 10, 11
    v_row 18, 2, 3, 4, 5, 6, 28, 29, 30, 31, 10
    v_row 17, 1, 2, 3, 4, 5, 27, 28, 29, 30, 31
    v_row 16, 0, 1, 2, 3, 4, 26, 27, 28, 29, 30
    vpaddq ymm9, ymm9, ymm9
    v_join_high_columns
    v_fold_column 4, 9, 29
    v_fold_column 3, 8, 28
    v_fold_column 2, 7, 27
    v_fold_column 1, 6, 26
    v_fold_column 0, 5
.endm

// The working value = the square of the right factor, with loose limbs. The factors are unchanged.
//
// A product of two different limbs occurs twice in the square, so its low half counts twice and its
// high half four times. A limb's square occurs once, so its low half counts once and its high half
// twice. The macro sums all but the low halves of the squares at half their weight, doubles each
// column, and then adds those low halves.
.macro v_square
    v_clear_columns
    v_term 24, 25, 7, 11
    v_term 23, 25, 6, 10
    v_term 22, 25, 5, 31
    v_term 21, 25, 4, 30
    v_term 21, 24, 3, 29
    v_term 21, 23, 2, 28
    v_term 21, 22, 1, 27
    v_term 23, 24, 5, 31
    v_term 22, 24, 4, 30
    v_term 22, 23, 3, 29
    vpmadd52huq ymm9, ymm25, ymm25
    vpmadd52huq ymm7, ymm24, ymm24
    vpmadd52huq ymm5, ymm23, ymm23
    vpmadd52huq ymm3, ymm22, ymm22
    vpmadd52huq ymm1, ymm21, ymm21
    v_join_high_columns
    v_add_twice 4, 29
    v_add_twice 3, 28
    v_add_twice 2, 27
    .irp k, 9, 8, 7, 6, 5, 4, 3, 2, 1
        vpaddq ymm\k, ymm\k, ymm\k
    .endr
    vpmadd52luq ymm8, ymm25, ymm25
    vpmadd52luq ymm6, ymm24, ymm24
    vpmadd52luq ymm4, ymm23, ymm23
    vpmadd52luq ymm2, ymm22, ymm22
    vpmadd52luq ymm0, ymm21, ymm21
    v_fold_column 4, 9
    v_fold_column 3, 8
    v_fold_column 2, 7
    v_fold_column 1, 6
    v_fold_column 0, 5
.endm

// Brings every limb of the working value below 2^52, so that the value can be a factor. All five
// carries move at once, and the carry out of limb 4 enters limb 0 times 19. In this radix every
// limb has 51 bits, so `even_mask` serves for all of them. Changes ymm5 to ymm9.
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

// Moves the low `bits` bits of `word` into the top of the 51-bit `limb`, and sets rest = word >>
// bits.
.macro v_top_up limb, rest, word, bits
    vpsllq ymm10, \word, 64 - \bits
    vpsrlq \rest, \word, \bits
    vpsrlq ymm10, ymm10, 13
    vpaddq \limb, \limb, ymm10
.endm

// The working value = the four elements that `v_transpose` loaded, cut into limbs. Limb 4 gets up
// to 52 bits, because an element may have 256 bits.
.macro v_split
    vpand ymm0, ymm1, [rax+{even_mask}]
    vpsrlq ymm1, ymm1, 51
    v_top_up ymm1, ymm2, ymm3, 38
    v_top_up ymm2, ymm3, ymm6, 25
    v_top_up ymm3, ymm4, ymm9, 12
.endm

// r8, r9, r10, r11, rdx = the element in the lane at rsi, as five limbs in radix 2^51. The input
// may be loose. The top limb's excess is folded into r8 by 2^255 = 19, so that rdx < 2^51.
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
    .irp name, enter, store, each_limb, to_left, to_right, clear_columns, term, row, add_twice, join_high_columns, fold_column, multiply, square, carry, top_up, split, lane
        .purgem v_\name
    .endr
.endm

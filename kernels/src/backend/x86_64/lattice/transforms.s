// The number-theoretic transform (NTT) of ML-KEM and its inverse: algorithms 9 and 10 of FIPS 203,
// with the coefficients in the standard's order. `words.s` gives the conventions.
//
// A transform has seven layers of butterflies, which join coefficients that are 128, 64, ..., 2
// apart. A polynomial is 16 vectors, and eight of them fit in the registers. So a transform makes
// two passes, and each pass handles two groups of eight vectors:
//
//   distances 128, 64, 32    a group is the even vectors, or the odd vectors
//   distances 16, 8, 4, 2    a group is the first eight vectors, or the last eight
//
// Below distance 16, both inputs of a butterfly are in the same vector. Two neighbouring vectors
// are then shuffled so that one holds all the lower inputs and the other all the upper inputs.
//
//   rdi          out
//   rsi          the input polynomial
//   rax          the twiddle factors of the next four butterflies, as four `Multipliers`
//   ymm0..ymm7   the current group
//   ymm8         scratch

// Selectors for VPERM2I128, which take the lower or the upper 128 bits of both sources.
.set .Llower_halves, 0x20
.set .Lupper_halves, 0x31

// Selectors for VSHUFPS, which take the even or the odd doublewords of both sources. A doubleword
// is a pair of coefficients.
.set .Leven_pairs, 0x88
.set .Lodd_pairs, 0xdd

// (x, y) = (x + w y, x - w y), the Cooley-Tukey butterfly. w is twiddle factor `number` at rax.
.macro t_forward_butterfly x, y, number
    w_multiply 8, \y, rax+64*\number
    vpsubw ymm\y, ymm\x, ymm8
    vpaddw ymm\x, ymm\x, ymm8
.endm

// (x, y) = (x + y, w (y - x)), the Gentleman-Sande butterfly. w is twiddle factor `number` at rax.
.macro t_inverse_butterfly x, y, number
    vpsubw ymm8, ymm\y, ymm\x
    vpaddw ymm\x, ymm\x, ymm\y
    w_multiply \y, 8, rax+64*\number
.endm

// Calls the macro `t_<step>` on four pairs of registers, and passes each pair's number too.
.macro t_pairs step, x0, y0, x1, y1, x2, y2, x3, y3
    t_\step \x0, \y0, 0
    t_\step \x1, \y1, 1
    t_\step \x2, \y2, 2
    t_\step \x3, \y3, 3
.endm

// Calls the macro `t_<step>` on the four pairs of ymm0..ymm7 whose numbers differ by `apart`.
.macro t_each step, apart
    .if \apart == 4
        t_pairs \step, 0, 4, 1, 5, 2, 6, 3, 7
    .elseif \apart == 2
        t_pairs \step, 0, 2, 1, 3, 4, 6, 5, 7
    .else
        t_pairs \step, 0, 1, 2, 3, 4, 5, 6, 7
    .endif
.endm

// Applies one layer of `forward` or `inverse` butterflies to the group, between registers whose
// numbers differ by `apart`. Advances rax past the layer's twiddle factors.
.macro t_layer direction, apart
    t_each \direction\()_butterfly, \apart
    add rax, 4*64
.endm

// Exchanges the upper half of x with the lower half of y. Coefficients that were 8 apart in one
// vector are then at the same position of x and y.
.macro t_exchange_halves x, y, unused
    vperm2i128 ymm8, ymm\x, ymm\y, .Llower_halves
    vperm2i128 ymm\y, ymm\x, ymm\y, .Lupper_halves
    vmovdqa ymm\x, ymm8
.endm

// Interleaves the pairs of coefficients of x and y, within each 128-bit half. This halves the
// distance between the coefficients at the same position of x and y, from 8 to 4 or from 4 to 2. A
// third use restores the layout from before the first.
.macro t_interleave x, y, unused
    vpunpckldq ymm8, ymm\x, ymm\y
    vpunpckhdq ymm\y, ymm\x, ymm\y
    vmovdqa ymm\x, ymm8
.endm

// Undoes `t_interleave`: x takes the even pairs, and y the odd ones.
.macro t_deinterleave x, y, unused
    vshufps ymm8, ymm\x, ymm\y, .Leven_pairs
    vshufps ymm\y, ymm\x, ymm\y, .Lodd_pairs
    vmovdqa ymm\x, ymm8
.endm

// Loads a group: ymm0..ymm7 = the eight vectors that start at `at` and are `stride` bytes apart.
.macro t_load at, stride
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        vmovdqu ymm\i, [\at+\stride*\i]
    .endr
.endm

// Stores ymm0..ymm7 as the eight vectors that start at `at` and are `stride` bytes apart.
.macro t_store at, stride
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        vmovdqu [\at+\stride*\i], ymm\i
    .endr
.endm

// ntt(out, f): out = NTT(f).  |f| <= q -> |out| <= 8 q
//
// Since |w y| <= q, each of the seven layers adds at most q to a magnitude. 8 q fits in a signed
// word, so no reduction is needed.
.macro t_forward
    .irp group, 0, 1
        t_load rsi+32*\group, 64
        t_layer forward, 4
        t_layer forward, 2
        t_layer forward, 1
        t_store rdi+32*\group, 64
    .endr
    .irp group, 0, 1
        t_load rdi+256*\group, 32
        t_layer forward, 1
        t_each exchange_halves, 1
        .rept 3
            t_layer forward, 1
            t_each interleave, 1
        .endr
        t_each exchange_halves, 1
        t_store rdi+256*\group, 32
    .endr
.endm

// inverse_ntt(out, f): out = the inverse NTT of f.  |f| <= q -> |out| <= 4 q
// `one` is round(2^15 / q), and rdx points to the `Multipliers` for 1 / 128.
//
// A layer may double the sums x + y, and a signed word holds 8 q but not 16 q. The sums reach 8 q
// after the third layer. They are multiplied there by the transform's scale of 1 / 128, which also
// reduces them; that layer's twiddle factors include the same scale. After the sixth layer only
// ymm0 and ymm4 can have reached 8 q again, so only those two are reduced.
.macro t_inverse one
    w_splat 13, \one
    lea rdx, [rax+56*64]
    .irp group, 0, 1
        t_load rsi+256*\group, 32
        t_each exchange_halves, 1
        .rept 3
            t_each deinterleave, 1
            t_layer inverse, 1
        .endr
        .irp sum, 0, 2, 4, 6
            w_multiply \sum, \sum, rdx
        .endr
        t_each exchange_halves, 1
        t_layer inverse, 1
        t_store rdi+256*\group, 32
    .endr
    .irp group, 0, 1
        t_load rdi+32*\group, 64
        t_layer inverse, 1
        t_layer inverse, 2
        w_reduce 0
        w_reduce 4
        t_layer inverse, 4
        t_store rdi+32*\group, 64
    .endr
.endm

.macro forget_transforms
    .irp name, forward_butterfly, inverse_butterfly, pairs, each, layer, exchange_halves, interleave, deinterleave, load, store, forward, inverse
        .purgem t_\name
    .endr
.endm

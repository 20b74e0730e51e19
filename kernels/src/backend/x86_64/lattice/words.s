// Arithmetic mod q = 3329 on the 16 signed 16-bit words of a vector. The macros take registers by
// number, so 3 means ymm3.
//
//   ymm15   q in every word
//   ymm14   scratch
//   ymm13   round(2^15 / q) in every word, in a routine that uses `w_reduce`

// Sets the even words of `register` to `low`, and the odd words to `high`. Changes r10.
.macro w_splat_pair register, low, high
    mov r10d, \low + 65536 * \high
    vmovd xmm\register, r10d
    vpbroadcastd ymm\register, xmm\register
.endm

// Sets every word of `register` to `value`. Changes r10.
.macro w_splat register, value
    w_splat_pair \register, \value, \value
.endm

// out = x * c mod q, for the constants c in the `Multipliers` at the address `at`.
// Any words -> |out| <= q
//
// This is Barrett multiplication. The table holds c' = round(2^15 c / q) beside c, so VPMULHRSW
// gives k = round(x c' / 2^15), which is close to x c / q. The difference x c - k q is then small,
// so the low 16 bits of the two products determine it.
.macro w_multiply out, x, at
    vpmulhrsw ymm14, ymm\x, [\at+32]
    vpmullw ymm\out, ymm\x, [\at]
    vpmullw ymm14, ymm14, ymm15
    vpsubw ymm\out, ymm\out, ymm14
.endm

// x = x mod q, which is `w_multiply` with c = 1.  Any words -> |x| < q
.macro w_reduce x
    vpmulhrsw ymm14, ymm\x, ymm13
    vpmullw ymm14, ymm14, ymm15
    vpsubw ymm\x, ymm\x, ymm14
.endm

.macro forget_words
    .irp name, splat_pair, splat, multiply, reduce
        .purgem w_\name
    .endr
.endm

// lookup(out, row, digit, identity): out = digit * P, in constant time, for -16 <= digit <= 16.
//
// The row holds the points P to 16 P, each as three field elements below p (`AffineCached`). The
// routine starts from the identity, reads every entry, and copies an entry in under a mask. A
// counter starts at |digit| and drops by 1 for each entry, and the mask is all ones only when the
// counter is zero. The point is then negated under a second mask, made from the sign of the digit.
//
//   x0         out
//   x1         the next entry of the row
//   x2         digit
//   x3         the identity point, and then the end of the row
//   v0..v5     the entry found so far, one field element in each two registers
//   v16, v17   the counter and the constant -1
//   v18        the mask

// Copies the element at offset `at` of the current entry into the registers a and b if v18 is all
// ones. Changes v6 and v7.
.macro take_element a, b, at
    ldp q6, q7, [x1, \at]
    bit \a\().16b, v6.16b, v18.16b
    bit \b\().16b, v7.16b, v18.16b
.endm

    cmp x2, 0
    cneg x4, x2, mi
    dup v16.2d, x4                      // |digit|, counting down to the wanted entry
    movi v17.2d, 0xffffffffffffffff
    ldp q0, q1, [x3, {plus}]
    ldp q2, q3, [x3, {minus}]
    ldp q4, q5, [x3, {t2d}]

    add x3, x1, {row_size}
2:
    add v16.2d, v16.2d, v17.2d
    cmeq v18.2d, v16.2d, 0
    take_element v0, v1, {plus}
    take_element v2, v3, {minus}
    take_element v4, v5, {t2d}
    add x1, x1, {entry_size}
    cmp x1, x3
    b.ne 2b

    // Negating a point exchanges y + x with y - x.
    asr x2, x2, 63
    dup v18.2d, x2
    mov v6.16b, v0.16b
    mov v7.16b, v1.16b
    bit v0.16b, v2.16b, v18.16b
    bit v1.16b, v3.16b, v18.16b
    bit v2.16b, v6.16b, v18.16b
    bit v3.16b, v7.16b, v18.16b
    stp q0, q1, [x0, {plus}]
    stp q2, q3, [x0, {minus}]

    // Negating a point also turns the third element t into p - t, which cannot borrow since t < p.
    mov x10, v4.d[0]
    mov x11, v4.d[1]
    mov x12, v5.d[0]
    mov x13, v5.d[1]
    fe_load_p
    subs x3, x14, x10
    sbcs x4, x15, x11
    sbcs x5, x15, x12
    sbc x6, x16, x13
    cmp x2, 0
    csel x10, x10, x3, eq
    csel x11, x11, x4, eq
    csel x12, x12, x5, eq
    csel x13, x13, x6, eq
    fe_store x0, {t2d}
    ret

.purgem take_element

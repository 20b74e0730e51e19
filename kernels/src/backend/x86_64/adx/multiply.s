// The multiplications of `field.s`, for CPUs with BMI2 and ADX. `field.s` gives the conventions.
//
// MULX multiplies by rdx and leaves the flags alone. ADCX carries only through CF and ADOX only
// through OF, so two chains of additions can be interleaved.

// w0..w4 = w0..w3 + rdx * b0..b3, exactly, since the sum is below 2^320. The b operands are
// registers or memory, and w4 may be the same register as b0.
//
// The low halves of the four products are added on the CF chain, and the high halves on the OF
// chain. Changes rax and rbx, and leaves rcx = 0.
.macro fe_row w0, w1, w2, w3, w4, b0, b1, b2, b3
    xor ecx, ecx
    mulx rbx, rax, \b0
    adcx \w0, rax
    adox \w1, rbx
    mulx rbx, rax, \b1
    adcx \w1, rax
    adox \w2, rbx
    mulx rbx, rax, \b2
    adcx \w2, rax
    adox \w3, rbx
    mulx \w4, rax, \b3
    adcx \w3, rax
    adox \w4, rcx
    adc \w4, rcx
.endm

// out = r8..r15.  Any 512 bits -> Reduced
//
// This macro does the job of `fe_reduce` with two chains of carries instead of three, which is
// faster after a square but not after a product. The first chain adds the low halves of
// 38 * r12..r15 to r8..r11. The bits from 255 up are then folded by 2^255 = 19, and the second
// chain adds them together with the remaining high halves. A high half of up to 37 lands in the top
// limb after the fold, which is why the bound of Reduced is as high as 2^255 + 2^198.
.macro fe_reduce_top_first out
    mov edx, 38
    mulx r12, rax, r12
    mulx r13, rbx, r13
    mulx r14, rcx, r14
    mulx r15, rdx, r15
    add r8, rax
    adc r9, rbx
    adc r10, rcx
    adc r11, rdx
    adc r15, 0
    btr r11, 63
    adc r15, r15
    imul r15, r15, 19
    add r8, r15
    adc r9, r12
    adc r10, r13
    adc r11, r14
    fe_store \out
.endm

// out = a * b.  Wide, Wide -> Reduced
//
// Schoolbook multiplication adds a[i] * b for each limb of a, which leaves the product in r8..r15.
//
// A multiplication leaves the vector units idle, so it can do part of a table scan on the side.
// With a `scan_count` of 1 to 3, the macro runs `scan_next_entry` (see `scan.s`) that many times
// between its rows. That advances the register `scan_pointer` past those entries, and changes the
// scan's vector registers. Neither `out`, `a` nor `b` may then be based on `scan_pointer`.
.macro fe_mul out, a, b, scan_pointer, scan_count=0
    mov rdx, [\a]
    mulx r9, r8, [\b]
    mulx r10, rax, [\b+8]
    add r9, rax
    mulx r11, rax, [\b+16]
    adc r10, rax
    mulx r12, rax, [\b+24]
    adc r11, rax
    adc r12, 0
    .if \scan_count >= 1
        scan_next_entry \scan_pointer
    .endif
    mov rdx, [\a+8]
    fe_row r9, r10, r11, r12, r13, [\b], [\b+8], [\b+16], [\b+24]
    mov rdx, [\a+16]
    fe_row r10, r11, r12, r13, r14, [\b], [\b+8], [\b+16], [\b+24]
    .if \scan_count >= 2
        scan_next_entry \scan_pointer
    .endif
    mov rdx, [\a+24]
    fe_row r11, r12, r13, r14, r15, [\b], [\b+8], [\b+16], [\b+24]
    .if \scan_count >= 3
        scan_next_entry \scan_pointer
    .endif
    fe_reduce \out
.endm

// out = a^2.  Wide -> Reduced
//
// Each product a[i] * a[j] with i < j occurs twice in the square. Computing those six products once
// and doubling their sum takes 10 multiplications instead of 16.
.macro fe_square out, a
    // r9..r14 = the six products a[i] * a[j] with i < j, which sum to below 2^448.
    xor ecx, ecx
    mov rdx, [\a]
    mulx r10, r9, [\a+8]
    mulx r11, rax, [\a+16]
    adcx r10, rax
    mulx r12, rax, [\a+24]
    adcx r11, rax
    mov rdx, [\a+8]
    mulx rbx, rax, [\a+16]
    adox r11, rax
    adcx r12, rbx
    mulx r13, rax, [\a+24]
    adox r12, rax
    mov rdx, [\a+16]
    mulx r14, rax, [\a+24]
    adcx r13, rax
    adox r13, rcx
    adcx r14, rcx
    adox r14, rcx

    // r8..r15 = a^2. The CF chain doubles r9..r14, while the OF chain adds the squares a[i]^2.
    xor ecx, ecx
    mov rdx, [\a]
    mulx rbx, r8, rdx
    adcx r9, r9
    adox r9, rbx
    mov rdx, [\a+8]
    mulx rbx, rax, rdx
    adcx r10, r10
    adox r10, rax
    adcx r11, r11
    adox r11, rbx
    mov rdx, [\a+16]
    mulx rbx, rax, rdx
    adcx r12, r12
    adox r12, rax
    adcx r13, r13
    adox r13, rbx
    mov rdx, [\a+24]
    mulx r15, rax, rdx
    adcx r14, r14
    adox r14, rax
    adox r15, rcx
    adc r15, rcx
    fe_reduce_top_first \out
.endm

.macro forget_multiply
    .irp name, row, reduce_top_first, mul, square
        .purgem fe_\name
    .endr
.endm

// The multiplications of `field.s`, with MULX and two carry chains.

// A routine with a table row to read sets this to the number of entries. The multiplications that
// follow then hand them to the vector units, which they would otherwise leave idle.
.set .Lentries_to_scan, 0

.macro fe_scan_meanwhile
    .if .Lentries_to_scan
        scan_entry rbp
        lea rbp, [rbp+96]
        .set .Lentries_to_scan, .Lentries_to_scan - 1
    .endif
.endm

// w0..w4 = w0..w3 + rdx * (b0, b1, b2, b3), exactly: the sum is below 2^320.
// Low halves ride the carry flag and high halves the overflow flag. Leaves rcx = 0.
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

// As fe_reduce, in two chains of carries and not three: the top is folded before the high halves are
// added, which is why a Reduced element may pass 2^255 by so much. It is faster after a square only.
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
.macro fe_mul out, a, b
    mov rdx, [\a]
    mulx r9, r8, [\b]
    mulx r10, rax, [\b+8]
    add r9, rax
    mulx r11, rax, [\b+16]
    adc r10, rax
    mulx r12, rax, [\b+24]
    adc r11, rax
    adc r12, 0
    fe_scan_meanwhile
    mov rdx, [\a+8]
    fe_row r9, r10, r11, r12, r13, [\b], [\b+8], [\b+16], [\b+24]
    mov rdx, [\a+16]
    fe_row r10, r11, r12, r13, r14, [\b], [\b+8], [\b+16], [\b+24]
    fe_scan_meanwhile
    mov rdx, [\a+24]
    fe_row r11, r12, r13, r14, r15, [\b], [\b+8], [\b+16], [\b+24]
    fe_scan_meanwhile
    fe_reduce \out
.endm

// out = a^2.  Wide -> Reduced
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

    // Double them on one chain while the other adds the four squares.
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
    .irp name, scan_meanwhile, row, reduce_top_first, mul, square
        .purgem fe_\name
    .endr
.endm

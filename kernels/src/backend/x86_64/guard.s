// leave_guard(ticket): zeroes the caller-saved general registers and every vector register, so that
// no secret stays in them.
//
//   rdi   the `Ticket`, which says whether the CPU has no vectors, SSE, AVX or AVX-512

    xor eax, eax
    cmp rdi, {sse}
    jb 4f
    je 3f
    cmp rdi, {avx}
    je 2f
    // AVX-512 adds 16 registers, which VZEROALL does not clear. VMOVD needs only AVX-512F, clears
    // all 512 bits, and does not lower the CPU's frequency.
    .irp i, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        vmovd xmm\i, eax
    .endr
2:  // The CPU has AVX.
    vzeroall
    jmp 4f
3:  // The CPU has only SSE.
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        pxor xmm\i, xmm\i
    .endr
4:  // Every CPU gets here.
    .irp register, ecx, edx, esi, edi, r8d, r9d, r10d, r11d
        xor \register, \register
    .endr
    ret

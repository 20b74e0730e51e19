// The multiplications of `field.s`, for any x86-64 CPU. `field.s` gives the conventions.
//
// MUL overwrites the flags, so a chain of carries cannot run across a multiplication. Products are
// therefore summed column by column (Comba's method), in an accumulator of three words.

// rcx:sum = sum + rbx * word + rcx, which cannot overflow two words. Changes rax and rdx.
.macro fe_row_step sum, word
    mov rax, \word
    mul rbx
    add \sum, rax
    adc rdx, 0
    add \sum, rcx
    adc rdx, 0
    mov rcx, rdx
.endm

// w0..w4 = w0..w3 + rdx * b0..b3, exactly, since the sum is below 2^320. The b operands are
// registers or memory, and w4 may be the same register as b0.
// Changes rax, rbx and rdx, and leaves rcx = 0.
.macro fe_row w0, w1, w2, w3, w4, b0, b1, b2, b3
    mov rbx, rdx
    mov rax, \b0
    mul rbx
    add \w0, rax
    adc rdx, 0
    mov rcx, rdx
    fe_row_step \w1, \b1
    fe_row_step \w2, \b2
    fe_row_step \w3, \b3
    mov \w4, rcx
    xor ecx, ecx
.endm

// carries:high:low += times * (the word at `a`) * (the word at `b`). Changes rax and rdx.
// The last column cannot overflow two words, so it leaves `carries` out.
.macro fe_term a, b, times, low, high, carries
    mov rax, [\a]
    mul qword ptr [\b]
    .rept \times
        add \low, rax
        adc \high, rdx
        .ifnb \carries
            adc \carries, 0
        .endif
    .endr
.endm

// r8..r15 = a[0] * b[0]
.macro fe_first_term a, b
    .irp word, r10d, r11d, r12d, r13d, r14d, r15d
        xor \word, \word
    .endr
    mov rax, [\a]
    mul qword ptr [\b]
    mov r8, rax
    mov r9, rdx
.endm

// carries:high:low += the sum of a[i] * b[j] over i + j = `column`.
// For a square, each product with i < j is computed once and added twice.
.macro fe_column a, b, is_square, column, low, high, carries
    .irp i, 0, 1, 2, 3
        .irp j, 0, 1, 2, 3
            .if \i + \j == \column
                .if \is_square == 0 || \i == \j
                    fe_term \a+8*\i, \b+8*\j, 1, \low, \high, \carries
                .elseif \i < \j
                    fe_term \a+8*\i, \b+8*\j, 2, \low, \high, \carries
                .endif
            .endif
        .endr
    .endr
.endm

// out = a * b, where `is_square` may be 1 only if a and b are the same address. Column k leaves
// limb k of the 512-bit product in r8..r15, and its two upper words start the next column.
.macro fe_product out, a, b, is_square
    fe_first_term \a, \b
    fe_column \a, \b, \is_square, 1, r9, r10, r11
    fe_column \a, \b, \is_square, 2, r10, r11, r12
    fe_column \a, \b, \is_square, 3, r11, r12, r13
    fe_column \a, \b, \is_square, 4, r12, r13, r14
    fe_column \a, \b, \is_square, 5, r13, r14, r15
    fe_column \a, \b, \is_square, 6, r14, r15
    fe_reduce \out
.endm

// out = a * b.  Wide, Wide -> Reduced
.macro fe_mul out, a, b
    fe_product \out, \a, \b, 0
.endm

// out = a^2.  Wide -> Reduced
.macro fe_square out, a
    fe_product \out, \a, \a, 1
.endm

.macro forget_multiply
    .irp name, row_step, row, term, first_term, column, product, mul, square
        .purgem fe_\name
    .endr
.endm

// a + b mod L.
//
//   x0 result    x1 a    x2 b

    fe_load x10, x11, x12, x13, x1, 0
    fe_load x3, x4, x5, x6, x2, 0
    adds x10, x10, x3
    adcs x11, x11, x4
    adcs x12, x12, x5
    adc x13, x13, x6
    fe_constant x16, {l0}
    fe_constant x17, {l1}
    mov x2, {l3}
    fe_reduce_once x0, x16, x17, xzr, x2
    ret

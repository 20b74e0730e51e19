(* The number-theoretic transform of FIPS 203 turns a product in Z[X]/(X^256 + 1) into products of
   pairs, modulo 3329, and it has an inverse. Nothing here depends on a contract.

   Pair i of a transform is the remainder by X^2 - gamma_i. As gamma_i^128 = -1, that divides
   X^256 + 1, so taking remainders respects products. The gamma_i are the odd powers of 17, so the
   sum of their s-th powers is a geometric series, which vanishes unless 128 divides s. That leaves
   one term when the sums of the transform and of its inverse are swapped. *)

(* A polynomial is the function that gives its coefficients, of which only the first 256 count.
   This is the schoolbook product, in which X^256 is -1. *)
let ml_kem_product = new_definition
 `ml_kem_product (a:num->int) (b:num->int) n =
    isum (0..255) (\i. isum (0..255) (\j.
      if i + j = n then a i * b j else if i + j = n + 256 then --(a i * b j) else &0))`;;

let ml_kem_bitrev7 = new_definition
 `ml_kem_bitrev7 i = nsum (0..6) (\bit. (i DIV 2 EXP bit) MOD 2 * 2 EXP (6 - bit))`;;

let ml_kem_gamma = new_definition `ml_kem_gamma i : int = &17 pow (2 * ml_kem_bitrev7 i + 1)`;;

(* By equation 4.12, places 2 i and 2 i + 1 hold the remainder of f by X^2 - gamma_i. *)
let ml_kem_ntt = new_definition
 `ml_kem_ntt (f:num->int) n =
    isum (0..127) (\k. ml_kem_gamma (n DIV 2) pow k * f (2 * k + n MOD 2))`;;

(* Modulo 3329, the inverse of 128 is 3303 and the inverse of gamma_i is gamma_i^255. *)
let ml_kem_inverse_ntt = new_definition
 `ml_kem_inverse_ntt (f:num->int) n =
    isum (0..127) (\i. (&3303 * ml_kem_gamma i pow (255 * n DIV 2)) * f (2 * i + n MOD 2))`;;

(* Sums and parities. *)

let ML_KEM_CONG_ISUM = prove
 (`!f g last q:int. (!i. i <= last ==> (f i == g i) (mod q))
                    ==> (isum (0..last) f == isum (0..last) g) (mod q)`,
  REPEAT STRIP_TAC THEN
  MATCH_MP_TAC(BETA_RULE(ISPEC `\x y:int. (x == y) (mod q)` ISUM_RELATED)) THEN
  ASM_SIMP_TAC[FINITE_NUMSEG; IN_NUMSEG; INT_CONG_REFL; INT_CONG_ADD]);;

let ML_KEM_CONG_VIA_TAC middle =
  MATCH_MP_TAC INT_CONG_TRANS THEN EXISTS_TAC middle THEN CONJ_TAC;;

let ML_KEM_HALVES = prove
 (`!k. (2 * k) DIV 2 = k /\ (2 * k) MOD 2 = 0 /\ (2 * k + 1) DIV 2 = k /\ (2 * k + 1) MOD 2 = 1`,
  SIMP_TAC[DIV_MULT; MOD_MULT; DIV_MULT_ADD; MOD_MULT_ADD; ARITH_EQ] THEN
  CONV_TAC NUM_REDUCE_CONV THEN REWRITE_TAC[ADD_0]);;

let ML_KEM_PAIR_CASES = prove
 (`!n. ?k. n = 2 * k \/ n = 2 * k + 1`,
  GEN_TAC THEN EXISTS_TAC `n DIV 2` THEN ARITH_TAC);;

let ML_KEM_ISUM_OF_PARITY = prove
 (`!w f n. isum (0..255) (\m. (if m MOD 2 = n MOD 2 then w (m DIV 2) else &0) * f m) =
           isum (0..127) (\k. w k * f (2 * k + n MOD 2))`,
  REPEAT GEN_TAC THEN
  REWRITE_TAC[CONV_RULE NUM_REDUCE_CONV
   (SPECL [`f:num->int`; `0`; `127`] (INT_OF_REAL_THM SUM_PAIR))] THEN
  STRIP_ASSUME_TAC(SPEC `n:num` ML_KEM_PAIR_CASES) THEN
  ASM_REWRITE_TAC[ML_KEM_HALVES; ARITH_EQ; ADD_0; INT_MUL_LZERO; INT_ADD_LID; INT_ADD_RID]);;

(* The powers of 17. *)

(* Proves `&17 pow s rem &3329 = &x` from the power before, so that the numbers stay small. *)
let ml_kem_power_of_17 =
  let step = prove
   (`&17 pow s rem &3329 = x ==> &17 pow (SUC s) rem &3329 = (x * &17 rem &3329) rem &3329`,
    DISCH_THEN(SUBST1_TAC o SYM) THEN REWRITE_TAC[INT_MUL_REM; INT_POW; INT_MUL_SYM]) in
  let next power =
    CONV_RULE (COMB2_CONV (RAND_CONV NUM_REDUCE_CONV) INT_REDUCE_CONV) (MATCH_MP step power) in
  let powers = Array.make 257 (INT_REDUCE_CONV `&17 pow 0 rem &3329`) in
  do_list (fun s -> Array.set powers s (next (Array.get powers (s - 1)))) (1--256);
  Array.get powers;;

let ML_KEM_POWER_PERIOD = prove
 (`!s. &17 pow s rem &3329 = &17 pow (s MOD 256) rem &3329`,
  GEN_TAC THEN
  GEN_REWRITE_TAC (LAND_CONV o LAND_CONV o RAND_CONV)
   [GSYM(SPECL [`s:num`; `256`] (CONJUNCT2 DIVISION_SIMP))] THEN
  REWRITE_TAC[INT_POW_ADD; GSYM INT_POW_POW] THEN
  GEN_REWRITE_TAC LAND_CONV [GSYM INT_MUL_REM] THEN
  GEN_REWRITE_TAC (LAND_CONV o LAND_CONV o LAND_CONV) [GSYM INT_POW_REM] THEN
  REWRITE_TAC[ml_kem_power_of_17 256; INT_POW_ONE; INT_MUL_REM; INT_MUL_LID]);;

(* Evaluates `&17 pow s rem &3329`, where s is an expression in numerals. *)
let ML_KEM_POWER_CONV =
  REWR_CONV ML_KEM_POWER_PERIOD THENC LAND_CONV (RAND_CONV NUM_REDUCE_CONV) THENC
  (fun power -> ml_kem_power_of_17 (dest_small_numeral (rand (lhand power))));;

let ML_KEM_BITREV7_CONV =
  let expanded =
    CONV_RULE (RAND_CONV (EXPAND_NSUM_CONV THENC NUM_REDUCE_CONV)) (SPEC_ALL ml_kem_bitrev7) in
  let reverse = ml_kem_memoise (fun i ->
    CONV_RULE (RAND_CONV NUM_REDUCE_CONV) (INST [ml_kem_numeral i, `i:num`] expanded)) in
  let constant = `ml_kem_bitrev7` in
  fun tm ->
    if rator tm = constant then reverse (dest_small_numeral (rand tm))
    else failwith "ML_KEM_BITREV7_CONV";;

let ML_KEM_BITREV7_INVOLUTION = prove
 (`!i. i < 128 ==> ml_kem_bitrev7 i < 128 /\ ml_kem_bitrev7 (ml_kem_bitrev7 i) = i`,
  CONV_TAC EXPAND_CASES_CONV THEN CONV_TAC(DEPTH_CONV ML_KEM_BITREV7_CONV) THEN
  CONV_TAC NUM_REDUCE_CONV);;

let ML_KEM_GAMMA_128 = prove
 (`!i. (ml_kem_gamma i pow 128 == -- &1) (mod &3329)`,
  GEN_TAC THEN REWRITE_TAC[ml_kem_gamma; INT_POW_POW] THEN ONCE_REWRITE_TAC[MULT_SYM] THEN
  REWRITE_TAC[GSYM INT_REM_EQ] THEN ONCE_REWRITE_TAC[ML_KEM_POWER_PERIOD] THEN
  REWRITE_TAC[ARITH_RULE `128 * (2 * b + 1) = 256 * b + 128`; MOD_MULT_ADD] THEN
  CONV_TAC(LAND_CONV ML_KEM_POWER_CONV) THEN CONV_TAC INT_REDUCE_CONV);;

(* The transform of a product. *)

(* This is the coefficient of X^r in the remainder of X^m by X^2 - g. *)
let ml_kem_monomial = new_definition
 `ml_kem_monomial (g:int) r m = if m MOD 2 = r then g pow (m DIV 2) else &0`;;

let ML_KEM_MONOMIAL_ADD = prove
 (`!g i j.
     ml_kem_monomial g 0 (i + j) = ml_kem_monomial g 0 i * ml_kem_monomial g 0 j +
                                   g * ml_kem_monomial g 1 i * ml_kem_monomial g 1 j /\
     ml_kem_monomial g 1 (i + j) = ml_kem_monomial g 0 i * ml_kem_monomial g 1 j +
                                   ml_kem_monomial g 1 i * ml_kem_monomial g 0 j`,
  REPEAT GEN_TAC THEN
  X_CHOOSE_THEN `k:num` (DISJ_CASES_THEN SUBST1_TAC) (SPEC `i:num` ML_KEM_PAIR_CASES) THEN
  X_CHOOSE_THEN `l:num` (DISJ_CASES_THEN SUBST1_TAC) (SPEC `j:num` ML_KEM_PAIR_CASES) THEN
  REWRITE_TAC[ARITH_RULE
   `2 * k + 2 * l = 2 * (k + l) /\ 2 * k + 2 * l + 1 = 2 * (k + l) + 1 /\
    (2 * k + 1) + 2 * l = 2 * (k + l) + 1 /\ (2 * k + 1) + 2 * l + 1 = 2 * (k + l + 1)`] THEN
  REWRITE_TAC[ml_kem_monomial; ML_KEM_HALVES; ARITH_EQ; INT_POW_ADD] THEN INT_ARITH_TAC);;

let ML_KEM_MONOMIAL_WRAPS = prove
 (`!i r m. (ml_kem_monomial (ml_kem_gamma i) r (m + 256) ==
            --(ml_kem_monomial (ml_kem_gamma i) r m)) (mod &3329)`,
  REPEAT GEN_TAC THEN REWRITE_TAC[ml_kem_monomial; ARITH_RULE `m + 256 = 2 * 128 + m`] THEN
  SIMP_TAC[MOD_MULT_ADD; DIV_MULT_ADD; ARITH_EQ; INT_POW_ADD] THEN
  COND_CASES_TAC THEN REWRITE_TAC[INT_NEG_0; INT_CONG_REFL] THEN
  MATCH_MP_TAC(INTEGER_RULE `(x:int == -- &1) (mod q) ==> (x * y == --y) (mod q)`) THEN
  REWRITE_TAC[ML_KEM_GAMMA_128]);;

let ML_KEM_NTT_BY_MONOMIALS = prove
 (`!f n. ml_kem_ntt f n =
         isum (0..255) (\m. ml_kem_monomial (ml_kem_gamma (n DIV 2)) (n MOD 2) m * f m)`,
  REWRITE_TAC[ml_kem_ntt; ml_kem_monomial; ML_KEM_ISUM_OF_PARITY]);;

(* Weights that change sign after 256 places cannot tell that the product wraps around. *)
let ML_KEM_WEIGHTED_PRODUCT = prove
 (`!w a b q:int.
     (!m. (w (m + 256) == --(w m)) (mod q))
     ==> (isum (0..255) (\m. w m * ml_kem_product a b m) ==
          isum (0..255) (\i. isum (0..255) (\j. w (i + j) * a i * b j))) (mod q)`,
  REPEAT STRIP_TAC THEN REWRITE_TAC[ml_kem_product; GSYM ISUM_LMUL] THEN
  REPLICATE_TAC 2
   (GEN_REWRITE_TAC (RATOR_CONV o LAND_CONV) [ISUM_SWAP_NUMSEG] THEN
    MATCH_MP_TAC ML_KEM_CONG_ISUM THEN REPEAT STRIP_TAC THEN BETA_TAC) THEN
  SUBGOAL_THEN `i + i':num <= 510` MP_TAC THENL [ASM_ARITH_TAC; ALL_TAC] THEN
  SPEC_TAC(`i + i':num`, `s:num`) THEN SPEC_TAC(`a (i:num) * b (i':num):int`, `x:int`) THEN
  REPEAT STRIP_TAC THEN
  ML_KEM_CONG_VIA_TAC
   `isum (0..255) (\m. if m = (if s <= 255 then s else s - 256) then w s * x else &0)` THENL
   [MATCH_MP_TAC ML_KEM_CONG_ISUM THEN X_GEN_TAC `m:num` THEN DISCH_TAC THEN
    ASM_SIMP_TAC[ARITH_RULE
     `m <= 255 ==> (m = (if s <= 255 then s else s - 256) <=> s = m \/ s = m + 256)`] THEN
    MAP_EVERY ASM_CASES_TAC [`s:num = m`; `s = m + 256`] THEN
    ASM_REWRITE_TAC[INT_MUL_RZERO; INT_CONG_REFL; ARITH_RULE `~(m + 256 = m)`] THEN
    ONCE_REWRITE_TAC[INT_CONG_SYM] THEN REWRITE_TAC[INT_ARITH `u * --x:int = --u * x`] THEN
    ASM_SIMP_TAC[INT_CONG_RMUL];
    ASM_SIMP_TAC[ISUM_DELTA; IN_NUMSEG; LE_0; INT_CONG_REFL;
                 ARITH_RULE `s <= 510 ==> (if s <= 255 then s else s - 256) <= 255`]]);;

(* The right sides are those of algorithm 12, BaseCaseMultiply. *)
let ML_KEM_NTT_OF_PRODUCT = prove
 (`!a b i.
     (ml_kem_ntt (ml_kem_product a b) (2 * i) ==
      ml_kem_ntt a (2 * i) * ml_kem_ntt b (2 * i) +
      ml_kem_ntt a (2 * i + 1) * ml_kem_gamma i * ml_kem_ntt b (2 * i + 1)) (mod &3329) /\
     (ml_kem_ntt (ml_kem_product a b) (2 * i + 1) ==
      ml_kem_ntt a (2 * i) * ml_kem_ntt b (2 * i + 1) +
      ml_kem_ntt a (2 * i + 1) * ml_kem_ntt b (2 * i)) (mod &3329)`,
  let weighted =
    MATCH_MP ML_KEM_WEIGHTED_PRODUCT (SPECL [`i:num`; `r:num`] ML_KEM_MONOMIAL_WRAPS) in
  REPEAT GEN_TAC THEN REWRITE_TAC[ML_KEM_NTT_BY_MONOMIALS; ML_KEM_HALVES; GSYM INT_REM_EQ] THEN
  REWRITE_TAC[REWRITE_RULE[GSYM INT_REM_EQ] weighted] THEN
  CONJ_TAC THEN AP_THM_TAC THEN AP_TERM_TAC THEN
  ONCE_REWRITE_TAC[GSYM ISUM_RMUL] THEN REWRITE_TAC[GSYM ISUM_LMUL; GSYM ISUM_ADD_NUMSEG] THEN
  REPEAT(MATCH_MP_TAC ISUM_EQ_NUMSEG THEN REPEAT STRIP_TAC THEN BETA_TAC) THEN
  REWRITE_TAC[ML_KEM_MONOMIAL_ADD] THEN INT_ARITH_TAC);;

let ML_KEM_NTT_OF_SUM = prove
 (`!f last n. ml_kem_ntt (\m. isum (0..last) (\w. f w m)) n =
              isum (0..last) (\w. ml_kem_ntt (f w) n)`,
  REPEAT GEN_TAC THEN REWRITE_TAC[ml_kem_ntt; GSYM ISUM_LMUL] THEN
  GEN_REWRITE_TAC LAND_CONV [ISUM_SWAP_NUMSEG] THEN REWRITE_TAC[]);;

(* The inverse. *)

let ML_KEM_EVEN_POWERS_ARE_NOT_ONE = prove
 (`!s. s < 128 ==> s = 0 \/ ~(&17 pow (2 * s) rem &3329 = &1)`,
  CONV_TAC EXPAND_CASES_CONV THEN CONV_TAC(ONCE_DEPTH_CONV ML_KEM_POWER_CONV) THEN
  CONV_TAC INT_REDUCE_CONV);;

let ML_KEM_CANCEL = prove
 (`!x y:int. &3329 divides x * y ==> &3329 divides x \/ &3329 divides y`,
  REWRITE_TAC[FORALL_INT_CASES; INT_MUL_LNEG; INT_MUL_RNEG; INT_DIVIDES_RNEG] THEN
  REWRITE_TAC[INT_OF_NUM_MUL; GSYM num_divides] THEN
  SIMP_TAC[PRIME_DIVPROD_EQ; PRIME_CONV `prime 3329`]);;

let ML_KEM_GEOMETRIC_SUM_VANISHES = prove
 (`!s. ~(s MOD 128 = 0) ==> &3329 divides isum (0..127) (\j. (&17 pow (2 * s)) pow j)`,
  REPEAT STRIP_TAC THEN
  MP_TAC(SPECL [`&17 pow (2 * s) - &1:int`; `isum (0..127) (\j. (&17 pow (2 * s)) pow j)`]
   ML_KEM_CANCEL) THEN
  REWRITE_TAC[GSYM(REWRITE_RULE[ARITH] (SPECL [`x:int`; `128`] INT_SUB_POW_R1))] THEN
  REWRITE_TAC[GSYM INT_CONG; GSYM INT_REM_EQ; INT_POW_POW] THEN
  ONCE_REWRITE_TAC[ML_KEM_POWER_PERIOD] THEN
  REWRITE_TAC[ARITH_RULE `(2 * s) * 128 = 256 * s`; MOD_MULT; CONJUNCT1 INT_POW] THEN
  REWRITE_TAC[CONV_RULE NUM_REDUCE_CONV (SPECL [`2`; `s:num`; `128`] MOD_MULT2)] THEN
  MP_TAC(SPEC `s MOD 128` ML_KEM_EVEN_POWERS_ARE_NOT_ONE) THEN
  ASM_SIMP_TAC[MOD_LT_EQ; ARITH_EQ; INT_REDUCE_CONV `&1 rem &3329`]);;

let ML_KEM_POWER_SUM_VANISHES = prove
 (`!s. ~(s MOD 128 = 0) ==> (isum (0..127) (\i. ml_kem_gamma i pow s) == &0) (mod &3329)`,
  REPEAT STRIP_TAC THEN
  SUBGOAL_THEN `isum (0..127) (\i. ml_kem_gamma i pow s) =
                &17 pow s * isum (0..127) (\j. (&17 pow (2 * s)) pow j)` SUBST1_TAC THENL
   [REWRITE_TAC[GSYM ISUM_LMUL] THEN MATCH_MP_TAC ISUM_EQ_GENERAL_INVERSES THEN
    REPEAT(EXISTS_TAC `ml_kem_bitrev7`) THEN
    REWRITE_TAC[IN_NUMSEG; LE_0; ARITH_RULE `i <= 127 <=> i < 128`] THEN
    SIMP_TAC[ML_KEM_BITREV7_INVOLUTION; ml_kem_gamma; INT_POW_POW; GSYM INT_POW_ADD] THEN
    REPEAT STRIP_TAC THEN AP_TERM_TAC THEN ARITH_TAC;
    ALL_TAC] THEN
  ASM_SIMP_TAC[INT_CONG_0_DIVIDES; INT_DIVIDES_LMUL; ML_KEM_GEOMETRIC_SUM_VANISHES]);;

let ML_KEM_ORTHOGONALITY = prove
 (`!k l. k <= 127 /\ l <= 127
         ==> (&3303 * isum (0..127) (\i. ml_kem_gamma i pow (255 * k + l)) ==
              if l = k then &1 else &0) (mod &3329)`,
  REPEAT STRIP_TAC THEN COND_CASES_TAC THENL
   [ML_KEM_CONG_VIA_TAC `&3303 * isum (0..127) (\i. &1)` THENL
     [MATCH_MP_TAC INT_CONG_LMUL THEN MATCH_MP_TAC ML_KEM_CONG_ISUM THEN REPEAT STRIP_TAC THEN
      ASM_REWRITE_TAC[ml_kem_gamma; INT_POW_POW; GSYM INT_REM_EQ] THEN
      ONCE_REWRITE_TAC[ML_KEM_POWER_PERIOD] THEN
      REWRITE_TAC[ARITH_RULE `e * (255 * k + k) = 256 * e * k`; MOD_MULT; CONJUNCT1 INT_POW];
      REWRITE_TAC[ISUM_CONST_NUMSEG; GSYM INT_REM_EQ] THEN
      CONV_TAC(NUM_REDUCE_CONV THENC INT_REDUCE_CONV)];
    MATCH_MP_TAC(INTEGER_RULE `(x:int == &0) (mod q) ==> (c * x == &0) (mod q)`) THEN
    MATCH_MP_TAC ML_KEM_POWER_SUM_VANISHES THEN REWRITE_TAC[GSYM DIVIDES_MOD] THEN
    REWRITE_TAC[divides] THEN DISCH_THEN(X_CHOOSE_TAC `x:num`) THEN
    DISJ_CASES_TAC(SPECL [`x:num`; `2 * k`] LT_CASES) THEN ASM_ARITH_TAC]);;

let ML_KEM_INVERSE_OF_NTT = prove
 (`!f g. (!m. m < 256 ==> (g m == ml_kem_ntt f m) (mod &3329))
         ==> !n. n < 256 ==> (ml_kem_inverse_ntt g n == f n) (mod &3329)`,
  REPEAT STRIP_TAC THEN
  SUBGOAL_THEN `n DIV 2 <= 127 /\ 2 * n DIV 2 + n MOD 2 = n` STRIP_ASSUME_TAC THENL
   [ASM_ARITH_TAC; ALL_TAC] THEN
  ML_KEM_CONG_VIA_TAC `ml_kem_inverse_ntt (ml_kem_ntt f) n` THEN
  REWRITE_TAC[ml_kem_inverse_ntt] THENL
   [MATCH_MP_TAC ML_KEM_CONG_ISUM THEN REPEAT STRIP_TAC THEN BETA_TAC THEN
    MATCH_MP_TAC INT_CONG_LMUL THEN FIRST_X_ASSUM MATCH_MP_TAC THEN
    UNDISCH_TAC `i <= 127` THEN ARITH_TAC;
    ALL_TAC] THEN
  SIMP_TAC[ml_kem_ntt; DIV_MULT_ADD; MOD_MULT_ADD; ARITH_EQ; MOD_MOD_REFL; DIV_LT; MOD_LT_EQ] THEN
  REWRITE_TAC[ADD_0; GSYM ISUM_LMUL] THEN ONCE_REWRITE_TAC[ISUM_SWAP_NUMSEG] THEN
  REWRITE_TAC[INT_ARITH `(c * x) * y * z:int = (c * x * y) * z`; GSYM INT_POW_ADD] THEN
  REWRITE_TAC[ISUM_RMUL] THEN REWRITE_TAC[ISUM_LMUL] THEN
  ML_KEM_CONG_VIA_TAC `isum (0..127) (\l. if l = n DIV 2 then f n else &0)` THENL
   [MATCH_MP_TAC ML_KEM_CONG_ISUM THEN X_GEN_TAC `l:num` THEN DISCH_TAC THEN
    MP_TAC(SPECL [`n DIV 2`; `l:num`] ML_KEM_ORTHOGONALITY) THEN ASM_REWRITE_TAC[] THEN
    DISCH_THEN(MP_TAC o SPEC `f (2 * l + n MOD 2):int` o MATCH_MP
     (INTEGER_RULE `(x:int == y) (mod q) ==> !z. (x * z == y * z) (mod q)`)) THEN
    COND_CASES_TAC THEN ASM_REWRITE_TAC[INT_MUL_LID; INT_MUL_LZERO];
    ASM_REWRITE_TAC[ISUM_DELTA; IN_NUMSEG; LE_0; INT_CONG_REFL]]);;

let ML_KEM_ORTHOGONALITY_OF_ROOTS = prove
 (`!i j. i <= 127 /\ j <= 127
         ==> (&3303 * isum (0..127) (\k. ml_kem_gamma j pow k * ml_kem_gamma i pow (255 * k)) ==
              if i = j then &1 else &0) (mod &3329)`,
  REWRITE_TAC[ARITH_RULE `i <= 127 <=> i < 128`] THEN REPEAT STRIP_TAC THEN
  SUBGOAL_THEN `!k. ml_kem_gamma j pow k * ml_kem_gamma i pow (255 * k) =
                    (&17 pow (2 * (ml_kem_bitrev7 j + 255 * ml_kem_bitrev7 i + 128))) pow k`
  (fun th -> REWRITE_TAC[th]) THENL
   [GEN_TAC THEN REWRITE_TAC[ml_kem_gamma; INT_POW_POW; GSYM INT_POW_ADD] THEN AP_TERM_TAC THEN
    ARITH_TAC;
    ALL_TAC] THEN
  COND_CASES_TAC THENL
   [ML_KEM_CONG_VIA_TAC `&3303 * isum (0..127) (\k. &1)` THENL
     [MATCH_MP_TAC INT_CONG_LMUL THEN MATCH_MP_TAC ML_KEM_CONG_ISUM THEN REPEAT STRIP_TAC THEN
      ASM_REWRITE_TAC[INT_POW_POW; GSYM INT_REM_EQ] THEN ONCE_REWRITE_TAC[ML_KEM_POWER_PERIOD] THEN
      REWRITE_TAC[ARITH_RULE `(2 * (b + 255 * b + 128)) * k = 256 * (2 * b + 1) * k`] THEN
      REWRITE_TAC[MOD_MULT; CONJUNCT1 INT_POW];
      REWRITE_TAC[ISUM_CONST_NUMSEG; GSYM INT_REM_EQ] THEN
      CONV_TAC(NUM_REDUCE_CONV THENC INT_REDUCE_CONV)];
    REWRITE_TAC[INT_CONG_0_DIVIDES] THEN MATCH_MP_TAC INT_DIVIDES_LMUL THEN
    MATCH_MP_TAC ML_KEM_GEOMETRIC_SUM_VANISHES THEN REWRITE_TAC[GSYM DIVIDES_MOD] THEN
    REWRITE_TAC[divides] THEN DISCH_THEN(X_CHOOSE_TAC `x:num`) THEN
    SUBGOAL_THEN `ml_kem_bitrev7 i < 128 /\ ml_kem_bitrev7 j < 128 /\
                  ~(ml_kem_bitrev7 i = ml_kem_bitrev7 j)` MP_TAC THENL
     [ASM_MESON_TAC[ML_KEM_BITREV7_INVOLUTION];
      MP_TAC(SPECL [`x:num`; `2 * ml_kem_bitrev7 i + 1`] LT_CASES) THEN POP_ASSUM MP_TAC THEN
      ARITH_TAC]]);;

(* So a matrix entry that is sampled as a transform, or a key that is read as one, is the transform
   of some polynomial. *)
let ML_KEM_NTT_OF_INVERSE = prove
 (`!g n. n < 256 ==> (ml_kem_ntt (ml_kem_inverse_ntt g) n == g n) (mod &3329)`,
  REPEAT STRIP_TAC THEN
  SUBGOAL_THEN `n DIV 2 <= 127 /\ 2 * n DIV 2 + n MOD 2 = n` STRIP_ASSUME_TAC THENL
   [ASM_ARITH_TAC; ALL_TAC] THEN
  SIMP_TAC[ml_kem_ntt; ml_kem_inverse_ntt; DIV_MULT_ADD; MOD_MULT_ADD; ARITH_EQ; MOD_MOD_REFL;
           DIV_LT; MOD_LT_EQ] THEN
  REWRITE_TAC[ADD_0; GSYM ISUM_LMUL] THEN ONCE_REWRITE_TAC[ISUM_SWAP_NUMSEG] THEN
  REWRITE_TAC[INT_ARITH `x * (&3303 * y) * z:int = (&3303 * x * y) * z`] THEN
  REWRITE_TAC[ISUM_RMUL] THEN
  ML_KEM_CONG_VIA_TAC `isum (0..127) (\i. if i = n DIV 2 then g n else &0)` THENL
   [MATCH_MP_TAC ML_KEM_CONG_ISUM THEN X_GEN_TAC `i:num` THEN DISCH_TAC THEN
    MP_TAC(SPECL [`i:num`; `n DIV 2`] ML_KEM_ORTHOGONALITY_OF_ROOTS) THEN
    ASM_REWRITE_TAC[GSYM ISUM_LMUL] THEN
    DISCH_THEN(MP_TAC o SPEC `g (2 * i + n MOD 2):int` o MATCH_MP
     (INTEGER_RULE `(x:int == y) (mod q) ==> !z. (x * z == y * z) (mod q)`)) THEN
    COND_CASES_TAC THEN ASM_REWRITE_TAC[INT_MUL_LID; INT_MUL_LZERO];
    ASM_REWRITE_TAC[ISUM_DELTA; IN_NUMSEG; LE_0; INT_CONG_REFL]]);;

(* Theorem 5, first part: the contracts of ntt, prepare, dot and inverse_ntt compute a sum of three
   products in ML-KEM's ring, Z[X]/(X^256 + 1) modulo 3329, and each routine accepts what the one
   before it gives.

   In closed form, prepare and dot multiply transforms pair by pair and add the results. That is the
   transform of the sum of the products, and inverse_ntt undoes a transform. *)

let ML_KEM_INVERSE_UNDOES_NTT = prove
 (`!f t t' g.
     ntt_accepts f /\ ntt_contract f t /\ (!n. n < 256 ==> (t' n == t n) (mod &3329)) /\
     inverse_ntt_accepts t' /\ inverse_ntt_contract t' g
     ==> !n. n < 256 ==> (g n == f n) (mod &3329)`,
  REWRITE_TAC[ML_KEM_NTT_CONTRACT; ML_KEM_INVERSE_NTT_CONTRACT] THEN REPEAT GEN_TAC THEN
  MP_TAC(SPECL [`f:num->int`; `t':num->int`] ML_KEM_INVERSE_OF_NTT) THEN
  SIMP_TAC[IMP_CONJ; GSYM INT_REM_EQ] THEN MESON_TAC[]);;

(* The input of dot is three polynomials of 256 numbers, and then three factors of 512. *)
let ml_kem_dot_input = new_definition
 `ml_kem_dot_input (polynomials:num->num->int) factors n =
    if n < 768 then polynomials (n DIV 256) (n MOD 256)
    else factors ((n - 768) DIV 512) ((n - 768) MOD 512)`;;

let ML_KEM_DOT_INPUT_PARTS = prove
 (`!A P w m. (w < 3 /\ m < 256 ==> ml_kem_dot_input A P (256 * w + m) = A w m) /\
             (m < 512 ==> ml_kem_dot_input A P (768 + 512 * w + m) = P w m)`,
  SIMP_TAC[ml_kem_dot_input; ARITH_RULE `w < 3 /\ m < 256 ==> 256 * w + m < 768`;
           ARITH_RULE `~(768 + m < 768)`; ADD_SUB2] THEN
  SIMP_TAC[DIV_MULT_ADD; MOD_MULT_ADD; ARITH_EQ; DIV_LT; MOD_LT; ADD_0]);;

let ML_KEM_DOT_ACCEPTS = prove
 (`!A P. (!w n. w < 3 /\ n < 256 ==> &0 <= A w n /\ A w n < &3329) /\
         (!w n. w < 3 /\ n < 512 ==> -- &3329 <= P w n /\ P w n <= &3329)
         ==> dot_accepts (ml_kem_dot_input A P)`,
  REWRITE_TAC[INT_ARITH `x:int < &3329 <=> x <= &3328`] THEN REPEAT GEN_TAC THEN STRIP_TAC THEN
  REWRITE_TAC[statement "dot_accepts"; ml_kem_dot_input] THEN
  REPEAT CONJ_TAC THEN GEN_TAC THEN DISCH_TAC THEN COND_CASES_TAC THEN
  (FIRST_X_ASSUM MATCH_MP_TAC ORELSE MATCH_MP_TAC(TAUT `F ==> p`)) THEN
  SIMP_TAC[MOD_LT_EQ; RDIV_LT_EQ; ARITH_EQ] THEN ASM_ARITH_TAC);;

(* One of the three terms of an output of dot is that place of the transform of a product. *)
let ML_KEM_PAIR_PRODUCT = prove
 (`!a b A B P.
     (!n. n < 256 ==> (A n == ml_kem_ntt a n) (mod &3329)) /\
     (!n. n < 256 ==> (B n == ml_kem_ntt b n) (mod &3329)) /\
     prepare_accepts B /\ prepare_contract B P
     ==> !n. n < 256
             ==> (A (2 * n DIV 2) * P (256 * n MOD 2 + 2 * n DIV 2) +
                  A (2 * n DIV 2 + 1) * P (256 * n MOD 2 + 2 * n DIV 2 + 1) ==
                  ml_kem_ntt (ml_kem_product a b) n) (mod &3329)`,
  REPEAT GEN_TAC THEN REWRITE_TAC[ML_KEM_PREPARE_CONTRACT] THEN
  REPEAT(DISCH_THEN(CONJUNCTS_THEN2 ASSUME_TAC MP_TAC)) THEN ASM_REWRITE_TAC[] THEN
  DISCH_THEN(ASSUME_TAC o CONJUNCT2) THEN GEN_TAC THEN
  X_CHOOSE_THEN `i:num` (DISJ_CASES_THEN SUBST1_TAC) (SPEC `n:num` ML_KEM_PAIR_CASES) THEN
  DISCH_TAC THEN REWRITE_TAC[ML_KEM_HALVES; MULT_CLAUSES; ADD_CLAUSES] THEN
  (SUBGOAL_THEN `2 * i < 256 /\ 2 * i + 1 < 256 /\ 2 * i < 512 /\ 2 * i + 1 < 512 /\
                 256 + 2 * i < 512 /\ 256 + 2 * i + 1 < 512` STRIP_ASSUME_TAC THENL
    [DISJ_CASES_TAC(SPECL [`i:num`; `127`] LET_CASES) THEN ASM_ARITH_TAC; ALL_TAC]) THEN
  REWRITE_TAC[GSYM INT_REM_EQ; REWRITE_RULE[GSYM INT_REM_EQ] ML_KEM_NTT_OF_PRODUCT] THEN
  REWRITE_TAC[INT_REM_EQ] THEN MATCH_MP_TAC INT_CONG_ADD THEN CONJ_TAC THEN
  MATCH_MP_TAC INT_CONG_MUL THEN ASM_SIMP_TAC[] THEN
  RULE_ASSUM_TAC(REWRITE_RULE[GSYM INT_REM_EQ]) THEN
  ASM_SIMP_TAC[GSYM INT_REM_EQ; ML_KEM_HALVES; ARITH_RULE `~(1 = 0) /\ ~(256 + m < 256)`;
    ARITH_RULE `(256 + m) - 255 = m + 1 /\ (256 + m + 1) - 257 = m`;
    CONV_RULE NUM_REDUCE_CONV (SPECL [`128`; `2`] (CONJUNCT1 MOD_MULT_ADD))] THEN
  ONCE_REWRITE_TAC[GSYM INT_MUL_REM] THEN ASM_SIMP_TAC[INT_REM_REM]);;

(* The left operand is any transform in canonical form, whether ntt made it or it was sampled. *)
let ML_KEM_RING_MULTIPLICATION = prove
 (`!a b A B P D h.
     (!w. w < 3
          ==> (!n. n < 256 ==> A w n = ml_kem_ntt (a w) n rem &3329) /\
              ntt_accepts (b w) /\ ntt_contract (b w) (B w) /\
              prepare_contract (B w) (P w)) /\
     dot_contract (ml_kem_dot_input A P) D /\
     inverse_ntt_contract D h
     ==> (!w. w < 3 ==> prepare_accepts (B w)) /\
         dot_accepts (ml_kem_dot_input A P) /\
         inverse_ntt_accepts D /\
         !n. n < 256
             ==> (h n == isum (0..2) (\w. ml_kem_product (a w) (b w) n)) (mod &3329)`,
  let FIRST_CONJUNCT_TAC = MATCH_MP_TAC(TAUT `p /\ (p ==> q) ==> p /\ q`) THEN CONJ_TAC in
  let ROUTINES_TAC =
    REMOVE_THEN "routines" (MP_TAC o SPEC `w:num`) THEN
    ASM_REWRITE_TAC[ML_KEM_NTT_CONTRACT; TAUT `p /\ (p ==> q) /\ r <=> p /\ q /\ r`] in
  REPEAT GEN_TAC THEN DISCH_THEN(CONJUNCTS_THEN2 (LABEL_TAC "routines")
   (CONJUNCTS_THEN2 (LABEL_TAC "dot") (LABEL_TAC "inverse"))) THEN
  FIRST_CONJUNCT_TAC THENL
   [REPEAT STRIP_TAC THEN ROUTINES_TAC THEN SIMP_TAC[statement "prepare_accepts"];
    DISCH_TAC] THEN
  FIRST_CONJUNCT_TAC THENL
   [MATCH_MP_TAC ML_KEM_DOT_ACCEPTS THEN CONJ_TAC THEN REPEAT GEN_TAC THEN STRIP_TAC THEN
    ROUTINES_TAC THEN ASM_SIMP_TAC[ML_KEM_PREPARE_CONTRACT] THEN
    SIMP_TAC[INT_REM_POS; INT_LT_REM; INT_OF_NUM_EQ; INT_OF_NUM_LT; ARITH];
    DISCH_TAC] THEN
  REMOVE_THEN "dot" MP_TAC THEN ASM_REWRITE_TAC[ML_KEM_DOT_CONTRACT] THEN
  DISCH_THEN(CONJUNCTS_THEN2 ASSUME_TAC (LABEL_TAC "dot")) THEN
  FIRST_CONJUNCT_TAC THENL [ASM_REWRITE_TAC[statement "inverse_ntt_accepts"; LE_0]; DISCH_TAC] THEN
  REMOVE_THEN "inverse" MP_TAC THEN ASM_REWRITE_TAC[ML_KEM_INVERSE_NTT_CONTRACT] THEN
  SIMP_TAC[GSYM INT_REM_EQ] THEN DISCH_THEN(K ALL_TAC) THEN REWRITE_TAC[INT_REM_EQ] THEN
  MATCH_MP_TAC ML_KEM_INVERSE_OF_NTT THEN X_GEN_TAC `n:num` THEN DISCH_TAC THEN
  REMOVE_THEN "dot" (MP_TAC o SPEC `n:num`) THEN ASM_REWRITE_TAC[ML_KEM_NTT_OF_SUM] THEN
  MATCH_MP_TAC(REWRITE_RULE[IMP_CONJ_ALT] INT_CONG_TRANS) THEN
  MATCH_MP_TAC ML_KEM_CONG_ISUM THEN X_GEN_TAC `w:num` THEN
  DISCH_THEN(ASSUME_TAC o MATCH_MP (ARITH_RULE `w <= 2 ==> w < 3`)) THEN
  SUBGOAL_THEN `n DIV 2 < 128 /\ n MOD 2 < 2` MP_TAC THENL
   [ASM_SIMP_TAC[RDIV_LT_EQ; MOD_LT_EQ; ARITH]; ALL_TAC] THEN
  DISCH_THEN(MP_TAC o MATCH_MP (ARITH_RULE
   `i < 128 /\ r < 2 ==> 2 * i < 256 /\ 2 * i + 1 < 256 /\
                         256 * r + 2 * i < 512 /\ 256 * r + 2 * i + 1 < 512`)) THEN
  ASM_SIMP_TAC[ML_KEM_DOT_INPUT_PARTS; ETA_AX] THEN DISCH_THEN(K ALL_TAC) THEN
  UNDISCH_TAC `n < 256` THEN SPEC_TAC(`n:num`, `n:num`) THEN
  MATCH_MP_TAC ML_KEM_PAIR_PRODUCT THEN EXISTS_TAC `(B:num->num->int) w` THEN
  ROUTINES_TAC THEN ASM_SIMP_TAC[INT_CONG_LREM; INT_CONG_REFL; ETA_AX]);;

show "ml_kem_bitrev7" ml_kem_bitrev7;;
show "ml_kem_gamma" ml_kem_gamma;;
show "ml_kem_ntt" ml_kem_ntt;;
show "ML_KEM_NTT_CONTRACT" ML_KEM_NTT_CONTRACT;;
show "ML_KEM_INVERSE_UNDOES_NTT" ML_KEM_INVERSE_UNDOES_NTT;;
show "ml_kem_inverse_ntt" ml_kem_inverse_ntt;;
show "ML_KEM_NTT_OF_INVERSE" ML_KEM_NTT_OF_INVERSE;;
show "ml_kem_product" ml_kem_product;;
show "ml_kem_dot_input" ml_kem_dot_input;;
show "ML_KEM_RING_MULTIPLICATION" ML_KEM_RING_MULTIPLICATION;;

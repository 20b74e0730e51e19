(* Theorem 6: rounds that meet the contract of divsteps leave the inverse of x as d f.

   What one round ensures is what the next accepts, so f = d x mod p holds at the end. The rounds
   together are enough divsteps to reach g = 0, and they keep the gcd, so f divides both p and x.
   If x is not 0, that makes f = 1 or f = -1, and x d f = f f = 1. If x is 0, then f = d x = 0. *)

prioritize_int();;

(* The state before round r is `s r`, which is [d; e; f; g; zeta]. *)
let follows_divsteps = new_definition
 `follows_divsteps x (s:num->int list) <=>
    s 0 = divsteps_start [x] /\
    !r. r < divsteps_rounds
        ==> divsteps_contract (CONS x (CONS (&r) (s r))) (s (r + 1)) /\
            zeta_f_g (s (r + 1)) = ITER divsteps_in_round divstep (zeta_f_g (s r))`;;
show "follows_divsteps" follows_divsteps;;

let DIVSTEPS_ACCEPT_START = prove
 (`!x. &0 <= x /\ x < &p_25519 ==> divsteps_accepts (CONS x (CONS (&0) (divsteps_start [x])))`,
  REWRITE_TAC[statement "divsteps_accepts"; statement "divsteps_start"] THEN
  CONV_TAC (TOP_DEPTH_CONV LIST_ENTRY_CONV) THEN
  REWRITE_TAC[INT_MUL_RZERO; INT_ARITH `-- &1 * x * &1 + x:int = &0`; INT_DIVIDES_0] THEN
  REWRITE_TAC[GSYM INT_REM_EQ_0; p_25519] THEN CONV_TAC INT_REDUCE_CONV THEN INT_ARITH_TAC);;

(* Each bound that the next round needs follows from a single bound that is known. *)
let DIVSTEPS_ACCEPT_NEXT = prove
 (`!x r state next.
     divsteps_accepts (CONS x (CONS (&r) state)) /\
     divsteps_contract (CONS x (CONS (&r) state)) next /\ r + 1 < divsteps_rounds
     ==> divsteps_accepts (CONS x (CONS (&(r + 1)) next))`,
  REPEAT GEN_TAC THEN REWRITE_TAC[statement "divsteps_contract"] THEN
  MATCH_MP_TAC (TAUT `(p /\ q /\ r ==> s) ==> p /\ (p ==> q) /\ r ==> s`) THEN
  REWRITE_TAC[statement "divsteps_accepts"; statement "divsteps_rounds"] THEN
  CONV_TAC (TOP_DEPTH_CONV LIST_ENTRY_CONV) THEN
  REWRITE_TAC[GSYM INT_OF_NUM_LT; GSYM INT_OF_NUM_ADD] THEN STRIP_TAC THEN ASM_REWRITE_TAC[] THEN
  REPEAT CONJ_TAC THEN FIRST_X_ASSUM (fun bound -> MP_TAC bound THEN INT_ARITH_TAC));;

let DIVSTEPS_ACCEPT_EVERY_ROUND = prove
 (`!x s. &0 <= x /\ x < &p_25519 /\ follows_divsteps x s
         ==> !r. r < divsteps_rounds ==> divsteps_accepts (CONS x (CONS (&r) (s r)))`,
  REWRITE_TAC[follows_divsteps] THEN REPEAT GEN_TAC THEN STRIP_TAC THEN INDUCT_TAC THEN
  ASM_SIMP_TAC[DIVSTEPS_ACCEPT_START; ADD1] THEN DISCH_TAC THEN
  MATCH_MP_TAC DIVSTEPS_ACCEPT_NEXT THEN EXISTS_TAC `(s:num->int list) r` THEN
  SUBGOAL_THEN `r < divsteps_rounds` ASSUME_TAC THENL [ASM_ARITH_TAC; ASM_SIMP_TAC[]]);;
show "DIVSTEPS_ACCEPT_EVERY_ROUND" DIVSTEPS_ACCEPT_EVERY_ROUND;;

let DIVSTEPS_FINAL_CONGRUENCE = prove
 (`!x s. &0 <= x /\ x < &p_25519 /\ follows_divsteps x s
         ==> (EL 2 (s divsteps_rounds) == x * EL 0 (s divsteps_rounds)) (mod &p_25519)`,
  REPEAT GEN_TAC THEN DISCH_TAC THEN
  SUBGOAL_THEN `?r. r < divsteps_rounds /\ r + 1 = divsteps_rounds` STRIP_ASSUME_TAC THENL
   [EXISTS_TAC `divsteps_rounds - 1` THEN REWRITE_TAC[statement "divsteps_rounds"] THEN ARITH_TAC;
    FIRST_ASSUM (MP_TAC o SPEC `r:num` o MATCH_MP DIVSTEPS_ACCEPT_EVERY_ROUND)] THEN
  FIRST_X_ASSUM (MP_TAC o SPEC `r:num` o last o CONJUNCTS o REWRITE_RULE[follows_divsteps]) THEN
  ASM_REWRITE_TAC[statement "divsteps_contract"; GSYM p_25519] THEN
  CONV_TAC (TOP_DEPTH_CONV LIST_ENTRY_CONV) THEN
  SIMP_TAC[INTEGER_RULE `(f:int == x * d) (mod p) <=> p divides -- &1 * x * d + f`]);;

let DIVSTEPS_OF_ROUNDS = prove
 (`!x s. follows_divsteps x s
         ==> !r. r <= divsteps_rounds
                 ==> ITER (r * divsteps_in_round) divstep (zeta_f_g (divsteps_start [x])) =
                     zeta_f_g (s r)`,
  REWRITE_TAC[follows_divsteps] THEN REPEAT GEN_TAC THEN STRIP_TAC THEN INDUCT_TAC THEN
  ASM_REWRITE_TAC[MULT_CLAUSES; ITER; LE_SUC_LT] THEN ONCE_REWRITE_TAC[ADD_SYM] THEN
  ASM_SIMP_TAC[GSYM ITER_ADD; ADD1; LT_IMP_LE]);;

let DIVSTEPS_LEAVE_GCD = prove
 (`!x s. &0 <= x /\ x < &p_25519 /\ follows_divsteps x s
         ==> abs (EL 2 (s divsteps_rounds)) = gcd(&p_25519,x)`,
  REPEAT STRIP_TAC THEN
  FIRST_ASSUM (MP_TAC o SPEC `divsteps_rounds` o MATCH_MP DIVSTEPS_OF_ROUNDS) THEN
  REWRITE_TAC[LE_REFL] THEN GEN_REWRITE_TAC (LAND_CONV o RAND_CONV) [zeta_f_g] THEN
  DISCH_THEN (fun run ->
    MP_TAC (MATCH_MP DIVSTEPS_KEEP_GCD
     (CONJ DIVSTEPS_START_ODD (REWRITE_RULE[DIVSTEPS_START] run))) THEN
    SUBGOAL_THEN `EL 3 (s divsteps_rounds):int = &0` SUBST1_TAC THENL
     [ASM_MESON_TAC[DIVSTEPS_REACH_ZERO; run; INT_LT_IMP_LE]; SIMP_TAC[INT_GCD_0]]));;

let DIVSTEPS_INVERT = prove
 (`!x s d f.
     &0 <= x /\ x < &p_25519 /\ follows_divsteps x s /\
     d = EL 0 (s divsteps_rounds) /\ f = EL 2 (s divsteps_rounds)
     ==> (if (x == &0) (mod &p_25519) then (d * f == &0) (mod &p_25519)
          else (x * (d * f) == &1) (mod &p_25519)) /\
         (~(x = &0) ==> (f * f == &1) (mod &p_25519))`,
  let coprime_to_p = prove
   (`!x. &0 <= x ==> x < &p_25519 /\ ~(x = &0) ==> gcd(&p_25519,x) = &1`,
    REWRITE_TAC[GSYM INT_FORALL_POS; GSYM NUM_GCD; INT_OF_NUM_LT; INT_OF_NUM_EQ] THEN
    SIMP_TAC[GSYM COPRIME_GCD; PRIME_COPRIME_EQ; PRIME_P25519] THEN
    MESON_TAC[DIVIDES_LE; NOT_LE]) in
  REPEAT GEN_TAC THEN STRIP_TAC THEN
  SUBGOAL_THEN `(f:int == x * d) (mod &p_25519) /\ (~(x = &0) ==> f * f = &1)` MP_TAC THENL
   [ONCE_REWRITE_TAC[GSYM INT_POW_2] THEN ONCE_REWRITE_TAC[GSYM INT_POW2_ABS] THEN
    MP_TAC (SPEC_ALL DIVSTEPS_LEAVE_GCD) THEN
    ASM_SIMP_TAC[DIVSTEPS_FINAL_CONGRUENCE; coprime_to_p; INT_POW_ONE];
    POP_ASSUM_LIST (K ALL_TAC) THEN ASM_CASES_TAC `x:int = &0` THEN COND_CASES_TAC THEN
    ASM_REWRITE_TAC[] THENL
     [INTEGER_TAC; ASM_MESON_TAC[INT_CONG_REFL]; POP_ASSUM MP_TAC THEN INTEGER_TAC; INTEGER_TAC]]);;
show "DIVSTEPS_INVERT" DIVSTEPS_INVERT;;

(* This is the property of an inversion that the theorems on X25519 ask for. *)
let INVERSION_IS_INVERSE = prove
 (`!z x s i.
     (x == z) (mod &p_25519) /\ &0 <= x /\ x < &p_25519 /\ follows_divsteps x s /\
     (i == EL 0 (s divsteps_rounds) * EL 2 (s divsteps_rounds)) (mod &p_25519)
     ==> is_inverse z i`,
  REPEAT STRIP_TAC THEN
  MP_TAC (SPECL [`x:int`; `s:num->int list`; `EL 0 (s divsteps_rounds):int`;
                 `EL 2 (s divsteps_rounds):int`] DIVSTEPS_INVERT) THEN
  ASM_REWRITE_TAC[is_inverse; CONG_ZERO] THEN DISCH_THEN (MP_TAC o CONJUNCT1) THEN
  SUBST1_TAC (MATCH_MP CONG_DIVIDES_P (ASSUME `(x:int == z) (mod &p_25519)`)) THEN
  COND_CASES_TAC THEN ASM_REWRITE_TAC[] THEN POP_ASSUM (K ALL_TAC) THEN POP_ASSUM MP_TAC THEN
  UNDISCH_TAC `(x:int == z) (mod &p_25519)` THEN CONV_TAC INTEGER_RULE);;
show "INVERSION_IS_INVERSE" INVERSION_IS_INVERSE;;

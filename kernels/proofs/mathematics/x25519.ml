(* Theorem 1: the ladder, followed by an inversion, is the library's `rfcx25519`.

   The library's ladder keeps its two points in order. RFC 7748 leaves them exchanged after each bit
   that is 1, and the next swap makes up for that. So after n steps our state is the library's for
   the top n bits of the scalar, exchanged if the last of those bits is 1. The library treats u = 0
   apart, and there x_2 z_2 stays zero. Nothing here needs u to be on the curve. *)

prioritize_int();;

let clamped = new_definition `clamped k = (k DIV 8) MOD 2 EXP 251 * 8 + 2 EXP 254`;;

let swap_at_step = new_definition
 `swap_at_step k n =
    HD (ladder_swap [&((k DIV 2 EXP (ladder_steps - n)) MOD 2);
                     &((k DIV 2 EXP (ladder_steps - SUC n)) MOD 2)])`;;

let states_agree = new_definition
 `states_agree (s:int list) t <=>
    (EL 0 s == EL 0 t) (mod &p_25519) /\ (EL 1 s == EL 1 t) (mod &p_25519) /\
    (EL 2 s == EL 2 t) (mod &p_25519) /\ (EL 3 s == EL 3 t) (mod &p_25519)`;;

(* Our checker proves this of the values that each backend holds, in whatever form it holds them. *)
let follows_ladder = new_definition
 `follows_ladder k u (s:num->int list) <=>
    states_agree (s 0) (ladder_start [u]) /\
    !n. n < ladder_steps
        ==> states_agree (s (SUC n))
             ((if swap_at_step k n = &1 then ladder_body_swapped else ladder_body_kept)
              [EL 0 (s n); EL 1 (s n); EL 2 (s n); EL 3 (s n); u])`;;

let run_ladder = new_recursive_definition num_RECURSION
 `run_ladder step k u 0 = ladder_start [u] /\
  run_ladder step k u (SUC n) =
    let s = run_ladder step k u n in step [EL 0 s; EL 1 s; EL 2 s; EL 3 s; u; swap_at_step k n]`;;

let in_rfc_order = new_definition
 `in_rfc_order is_exchanged ((x:int, z:int), (x', z')) =
    if is_exchanged then [x'; z'; x; z] else [x; z; x'; z']`;;

let SWAP_AT_STEP = prove
 (`!k n. swap_at_step k n =
         if EVEN (k DIV 2 EXP (ladder_steps - n)) <=> EVEN (k DIV 2 EXP (ladder_steps - SUC n))
         then &0 else &1`,
  REPEAT GEN_TAC THEN REWRITE_TAC[swap_at_step; MOD_2_CASES] THEN UNFOLD_TAC ["ladder_swap"] THEN
  MAP_EVERY BOOL_CASES_TAC
   [`EVEN (k DIV 2 EXP (ladder_steps - n))`; `EVEN (k DIV 2 EXP (ladder_steps - SUC n))`] THEN
  REWRITE_TAC[] THEN CONV_TAC INT_REDUCE_CONV);;

let BODY_IS_LIBRARY_STEP = prove
 (`!points before bit s u.
      states_agree s (in_rfc_order before points)
      ==> states_agree
           ((if before <=> bit then ladder_body_kept else ladder_body_swapped)
            [EL 0 s; EL 1 s; EL 2 s; EL 3 s; u])
           (in_rfc_order bit (x25519_ladderstep bit (u, &1) points))`,
  REWRITE_TAC[FORALL_PAIR_THM; FORALL_BOOL_THM; x25519_ladderstep; curve25519] THEN
  REWRITE_TAC[montgomery_xzdouble; montgomery_xzdiffadd; INTEGER_MOD_RING_CLAUSES] THEN
  REWRITE_TAC[in_rfc_order; states_agree] THEN
  UNFOLD_TAC ["ladder_body_kept"; "ladder_body_swapped"] THEN
  REPEAT STRIP_TAC THEN ASM_MOD_P_TAC);;

let STATES_AGREE_TRANS = prove
 (`!r s t. states_agree r s /\ states_agree s t ==> states_agree r t`,
  REWRITE_TAC[states_agree; GSYM INT_REM_EQ] THEN SIMP_TAC[]);;

let LADDER_INVARIANT = prove
 (`!k u s. 2 EXP 254 <= k /\ k < 2 EXP 255 /\ follows_ladder k u s
           ==> !n. n <= 255
                   ==> states_agree (s n)
                        (in_rfc_order (ODD (k DIV 2 EXP (255 - n)))
                                      (x25519_ladder (k DIV 2 EXP (255 - n)) (u, &1)))`,
  REWRITE_TAC[follows_ladder; SWAP_AT_STEP; statement "ladder_steps"] THEN
  REPEAT GEN_TAC THEN STRIP_TAC THEN INDUCT_TAC THEN DISCH_TAC THENL
   [ASM_SIMP_TAC[SUB_0; DIV_LT] THEN ONCE_REWRITE_TAC[x25519_ladder] THEN
    REWRITE_TAC[ODD; in_rfc_order] THEN
    UNDISCH_TAC `states_agree (s 0) (ladder_start [u])` THEN UNFOLD_TAC ["ladder_start"];
    ALL_TAC] THEN
  REPEAT(FIRST_X_ASSUM(MP_TAC o SPEC `n:num`)) THEN
  FIRST_X_ASSUM(MP_TAC o check (is_imp o concl)) THEN
  ASM_SIMP_TAC[ARITH_RULE `SUC n <= 255 ==> n <= 255 /\ n < 255`] THEN
  ABBREV_TAC `m = k DIV 2 EXP (255 - SUC n)` THEN
  SUBGOAL_THEN `k DIV 2 EXP (255 - n) = m DIV 2` SUBST1_TAC THENL
   [ASM_SIMP_TAC[ARITH_RULE `SUC n <= 255 ==> 255 - n = (255 - SUC n) + 1`] THEN
    ASM_REWRITE_TAC[EXP_ADD; EXP_1; GSYM DIV_DIV];
    ALL_TAC] THEN
  SUBGOAL_THEN `~(m = 0)` ASSUME_TAC THENL
   [EXPAND_TAC "m" THEN SIMP_TAC[DIV_EQ_0; EXP_EQ_0; ARITH_EQ; NOT_LT] THEN
    TRANS_TAC LE_TRANS `2 EXP 254` THEN ASM_REWRITE_TAC[LE_EXP] THEN ARITH_TAC;
    ALL_TAC] THEN
  DISCH_THEN(MP_TAC o SPECL [`ODD m`; `u:int`] o MATCH_MP BODY_IS_LIBRARY_STEP) THEN
  GEN_REWRITE_TAC (funpow 4 RAND_CONV) [x25519_ladder] THEN
  ASM_REWRITE_TAC[GSYM ODD_MOD; GSYM NOT_ODD] THEN
  MAP_EVERY BOOL_CASES_TAC [`ODD m`; `ODD (m DIV 2)`] THEN
  REWRITE_TAC[INT_OF_NUM_EQ; ARITH_EQ] THEN MESON_TAC[STATES_AGREE_TRANS]);;

let LADDER_AT_ZERO = prove
 (`!k u s. (u == &0) (mod &p_25519) /\ follows_ladder k u s
           ==> !n. n <= ladder_steps
                   ==> &p_25519 divides EL 0 (s n) * EL 1 (s n) /\
                       &p_25519 divides EL 2 (s n) * EL 3 (s n)`,
  REWRITE_TAC[follows_ladder] THEN REPEAT GEN_TAC THEN STRIP_TAC THEN INDUCT_TAC THENL
   [UNDISCH_TAC `states_agree (s 0) (ladder_start [u])` THEN REWRITE_TAC[states_agree] THEN
    UNFOLD_TAC ["ladder_start"] THEN REPEAT STRIP_TAC THEN ASM_MOD_P_TAC;
    REWRITE_TAC[LE_SUC_LT] THEN DISCH_TAC THEN FIRST_X_ASSUM(MP_TAC o SPEC `n:num`) THEN
    FIRST_X_ASSUM(MP_TAC o check (is_imp o concl)) THEN ASM_SIMP_TAC[LT_IMP_LE] THEN
    GEN_REWRITE_TAC (LAND_CONV o ONCE_DEPTH_CONV) [P_DIVIDES_PRODUCT] THEN
    GEN_REWRITE_TAC (LAND_CONV o ONCE_DEPTH_CONV) [GSYM CONG_ZERO] THEN
    COND_CASES_TAC THEN REWRITE_TAC[states_agree] THEN
    UNFOLD_TAC ["ladder_body_kept"; "ladder_body_swapped"] THEN
    REPEAT STRIP_TAC THEN ASM_MOD_P_TAC]);;

let CLAMPED = prove
 (`!k. 2 EXP 254 <= clamped k /\ clamped k < 2 EXP 255 /\ EVEN (clamped k) /\
       2 EXP 254 + (k MOD 2 EXP 254 - k MOD 8) = clamped k`,
  GEN_TAC THEN REWRITE_TAC[clamped; EVEN_ADD; EVEN_MULT; EVEN_EXP; ARITH_EVEN; ARITH_EQ] THEN
  MP_TAC(SPECL [`k:num`; `2`; `254`; `3`] MOD_MOD_EXP_MIN) THEN
  MP_TAC(SPECL [`k:num`; `2 EXP 254`] MOD_LT_EQ) THEN
  REWRITE_TAC[DIV_MOD] THEN CONV_TAC NUM_REDUCE_CONV THEN
  SPEC_TAC(rand (concl (REWRITE_CONV[ARITH] `k MOD 2 EXP 254`)), `low:num`) THEN
  SPEC_TAC(`k MOD 8`, `bits:num`) THEN ARITH_TAC);;

let INVERSE_MOD_IS_INVERSE = prove
 (`!z. ~(&p_25519 divides &z) ==> is_inverse (&z) (&(inverse_mod p_25519 z))`,
  SIMP_TAC[is_inverse; CONG_ZERO; INT_OF_NUM_MUL] THEN
  SIMP_TAC[GSYM num_congruent; GSYM num_divides; INVERSE_MOD_RMUL_EQ] THEN
  SIMP_TAC[PRIME_COPRIME_EQ; PRIME_P25519]);;

let LADDER_IS_X25519 = prove
 (`!k u s i.
      follows_ladder (clamped k) (&(u MOD 2 EXP 255)) s /\ is_inverse (EL 1 (s ladder_steps)) i
      ==> (EL 0 (s ladder_steps) * i) rem &p_25519 = &(rfcx25519(k, u))`,
  REPEAT GEN_TAC THEN REWRITE_TAC[rfcx25519; CLAMPED; purex25519_def] THEN
  SPEC_TAC(`u MOD 2 EXP 255`, `q:num`) THEN REPEAT STRIP_TAC THEN COND_CASES_TAC THENL
   [MP_TAC(SPECL [`clamped k`; `&q:int`; `s:num->int list`] LADDER_AT_ZERO) THEN
    ASM_REWRITE_TAC[CONG_ZERO; GSYM num_divides; DIVIDES_MOD; INT_REM_EQ_0] THEN
    DISCH_THEN(MP_TAC o SPEC `ladder_steps`) THEN
    UNDISCH_TAC `is_inverse (EL 1 (s ladder_steps)) i` THEN
    REWRITE_TAC[LE_REFL; P_DIVIDES_PRODUCT; is_inverse; CONG_ZERO] THEN MESON_TAC[];
    ALL_TAC] THEN
  MP_TAC(SPECL [`clamped k`; `&q:int`; `s:num->int list`] LADDER_INVARIANT) THEN
  ASM_REWRITE_TAC[CLAMPED] THEN DISCH_THEN(MP_TAC o SPEC `255`) THEN
  UNDISCH_TAC `is_inverse (EL 1 (s ladder_steps)) i` THEN
  REWRITE_TAC[LE_REFL; SUB_REFL; EXP; DIV_1; GSYM NOT_EVEN; CLAMPED; statement "ladder_steps"] THEN
  SPEC_TAC(`x25519_ladder (clamped k) (&q, &1)`, `points:(int#int)#(int#int)`) THEN
  REWRITE_TAC[FORALL_PAIR_THM; in_rfc_order; states_agree] THEN UNFOLD_TAC [] THEN
  MAP_EVERY X_GEN_TAC [`x:int`; `z:int`] THEN REPEAT STRIP_TAC THEN
  CONV_TAC(TOP_DEPTH_CONV let_CONV) THEN
  SUBGOAL_THEN `!a. &(num_of_int (a rem &p_25519)) = a rem &p_25519` ASSUME_TAC THENL
   [SIMP_TAC[INT_OF_NUM_OF_INT; INT_DIVISION; P_POSITIVE; INT_LT_IMP_NE]; ALL_TAC] THEN
  ASM_REWRITE_TAC[GSYM INT_OF_NUM_EQ; INT_REM_EQ_0] THEN COND_CASES_TAC THENL
   [REWRITE_TAC[INT_REM_EQ_0; P_DIVIDES_PRODUCT] THEN
    ASM_MESON_TAC[is_inverse; CONG_ZERO; CONG_DIVIDES_P];
    ALL_TAC] THEN
  ASM_REWRITE_TAC[GSYM INT_OF_NUM_REM; GSYM INT_OF_NUM_MUL; INT_REM_EQ] THEN
  SUBGOAL_THEN `(i == &(inverse_mod p_25519 (num_of_int (z rem &p_25519)))) (mod &p_25519)`
  (fun th -> ASSUME_TAC th THEN ASM_MOD_P_TAC) THEN
  MATCH_MP_TAC INVERSE_IS_UNIQUE THEN
  MAP_EVERY EXISTS_TAC [`EL 1 (s 255):int`; `&(num_of_int (z rem &p_25519)):int`] THEN
  REWRITE_TAC[CONJ_ASSOC] THEN CONJ_TAC THENL
   [ASM_REWRITE_TAC[INT_CONG_RREM];
    MATCH_MP_TAC INVERSE_MOD_IS_INVERSE THEN
    ASM_REWRITE_TAC[GSYM INT_REM_EQ_0; INT_REM_REM] THEN ASM_REWRITE_TAC[INT_REM_EQ_0]]);;

(* This says that a state and u have their types, for either value of the swap bit. *)
let is_typed_state = new_definition
 `is_typed_state s u <=> ladder_step_accepts [EL 0 s; EL 1 s; EL 2 s; EL 3 s; u; &0]`;;

let LADDER_STEP_CONTRACT = prove
 (`!s u swap out.
      is_typed_state s u /\ (swap = &0 \/ swap = &1) /\
      ladder_step_contract [EL 0 s; EL 1 s; EL 2 s; EL 3 s; u; swap] out
      ==> is_typed_state out u /\
          states_agree out ((if swap = &1 then ladder_body_swapped else ladder_body_kept)
                            [EL 0 s; EL 1 s; EL 2 s; EL 3 s; u])`,
  REPEAT GEN_TAC THEN REWRITE_TAC[IMP_CONJ; is_typed_state; states_agree] THEN
  UNFOLD_TAC ["ladder_step_contract"; "ladder_step_accepts"] THEN STRIP_TAC THEN
  DISCH_THEN(DISJ_CASES_THEN SUBST1_TAC) THEN
  ASM_REWRITE_TAC[INT_OF_NUM_EQ; INT_OF_NUM_LE; ARITH] THEN
  DISCH_THEN(CONJUNCTS_THEN2 (fun types -> REWRITE_TAC[types])
    (ASSUME_OUTPUTS_TAC `out:int list`)) THEN
  UNFOLD_TAC ["ladder_body_kept"; "ladder_body_swapped"] THEN ASM_MOD_P_TAC);;

let RUN_LADDER = prove
 (`!step k u. (!inp. ladder_step_contract inp (step inp)) /\ u < 2 EXP 255
              ==> follows_ladder k (&u) (run_ladder step k (&u)) /\
                  !n. is_typed_state (run_ladder step k (&u) n) (&u)`,
  REPEAT GEN_TAC THEN STRIP_TAC THEN
  SUBGOAL_THEN `!n. swap_at_step k n = &0 \/ swap_at_step k n = &1` ASSUME_TAC THENL
   [MESON_TAC[SWAP_AT_STEP]; ALL_TAC] THEN
  MATCH_MP_TAC(TAUT `q /\ (q ==> p) ==> p /\ q`) THEN CONJ_TAC THENL
   [INDUCT_TAC THEN REWRITE_TAC[run_ladder; LET_DEF; LET_END_DEF] THENL
     [REWRITE_TAC[is_typed_state] THEN UNFOLD_TAC ["ladder_start"; "ladder_step_accepts"] THEN
      REWRITE_TAC[INT_OF_NUM_LE] THEN UNDISCH_TAC `u < 2 EXP 255` THEN ARITH_TAC;
      ASM_MESON_TAC[LADDER_STEP_CONTRACT]];
    DISCH_TAC THEN REWRITE_TAC[follows_ladder; run_ladder; LET_DEF; LET_END_DEF] THEN CONJ_TAC THENL
     [REWRITE_TAC[states_agree; GSYM INT_REM_EQ];
      REPEAT STRIP_TAC THEN MATCH_MP_TAC(MATCH_MP
       (MESON[] `(!s u w t. P s u w t ==> Q u t /\ R s u w t)
                 ==> !s u w t. P s u w t ==> R s u w t`)
       LADDER_STEP_CONTRACT) THEN
      ASM_REWRITE_TAC[]]]);;

let X25519_CORRECT = prove
 (`!step k u inverse quotient result.
      (!inp. ladder_step_contract inp (step inp))
      ==> let s = run_ladder step (clamped k) (&(u MOD 2 EXP 255)) ladder_steps in
          is_inverse (EL 1 s) inverse /\ &0 <= inverse /\ inverse < &2 pow 256 /\
          mul_contract [EL 0 s; inverse] [quotient] /\ canonical_contract [quotient] [result]
          ==> result = &(rfcx25519(k, u))`,
  REPEAT STRIP_TAC THEN
  MP_TAC(SPECL [`step:int list->int list`; `clamped k`; `u MOD 2 EXP 255`] RUN_LADDER) THEN
  ASM_REWRITE_TAC[MOD_LT_EQ; EXP_EQ_0; ARITH_EQ; LET_DEF; LET_END_DEF] THEN
  SPEC_TAC(`run_ladder step (clamped k) (&(u MOD 2 EXP 255))`, `s:num->int list`) THEN GEN_TAC THEN
  DISCH_THEN(CONJUNCTS_THEN2 ASSUME_TAC (MP_TAC o SPEC `ladder_steps`)) THEN
  REWRITE_TAC[is_typed_state] THEN UNFOLD_TAC ["ladder_step_accepts"] THEN STRIP_TAC THEN
  REPLICATE_TAC 3 (DISCH_THEN(CONJUNCTS_THEN2 ASSUME_TAC MP_TAC)) THEN
  MP_TAC(SPECL [`k:num`; `u:num`; `s:num->int list`; `inverse:int`] LADDER_IS_X25519) THEN
  ASM_REWRITE_TAC[] THEN DISCH_THEN(SUBST1_TAC o SYM) THEN REWRITE_TAC[IMP_CONJ] THEN
  UNFOLD_TAC ["mul_contract"; "mul_accepts"; "canonical_contract"; "canonical_accepts"] THEN
  REPEAT(ANTS_TAC THENL [ASM_INT_ARITH_TAC; STRIP_TAC]) THEN
  CONV_TAC SYM_CONV THEN REWRITE_TAC[INT_REM_UNIQUE] THEN CONJ_TAC THENL
   [REWRITE_TAC[p_25519] THEN ASM_INT_ARITH_TAC;
    REPEAT(FIRST_X_ASSUM(MP_TAC o check (is_binary "int_divides" o concl))) THEN
    CONV_TAC INTEGER_RULE]);;

(* A contract that nothing can meet would make the theorem above say nothing. *)
let LADDER_STEP_CAN_BE_MET = prove
 (`?step. !inp. ladder_step_contract inp (step inp)`,
  EXISTS_TAC
   `\inp. MAP (\a. a rem &p_25519)
              ((if EL 5 inp = &1 then ladder_body_swapped else ladder_body_kept) inp)` THEN
  SUBGOAL_THEN `!a. &0 <= a rem &p_25519 /\ a rem &p_25519 < &p_25519` ASSUME_TAC THENL
   [SIMP_TAC[INT_REM_POS_EQ; INT_LT_REM; P_POSITIVE; INT_LT_IMP_NE]; ALL_TAC] THEN
  GEN_TAC THEN REWRITE_TAC[] THEN COND_CASES_TAC THEN
  UNFOLD_TAC ["ladder_body_kept"; "ladder_body_swapped"] THEN REWRITE_TAC[MAP] THEN
  UNFOLD_TAC ["ladder_step_contract"] THEN ASM_REWRITE_TAC[INT_OF_NUM_EQ; ARITH_EQ] THEN
  REPEAT STRIP_TAC THEN
  (MOD_P_TAC [] ORELSE
   W(fun (_, goal) ->
     FIRST_X_ASSUM(MP_TAC o SPEC (lhand (lhand goal))) THEN SPEC_TAC(lhand goal, `r:int`) THEN
     REWRITE_TAC[p_25519] THEN INT_ARITH_TAC)));;

do_list (uncurry show)
 ["clamped", clamped; "swap_at_step", swap_at_step; "run_ladder", run_ladder;
  "X25519_CORRECT", X25519_CORRECT; "LADDER_STEP_CAN_BE_MET", LADDER_STEP_CAN_BE_MET;
  "states_agree", states_agree; "follows_ladder", follows_ladder;
  "LADDER_IS_X25519", LADDER_IS_X25519];;

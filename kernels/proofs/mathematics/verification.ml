(* Theorem 4: half-size scalars give the verdict of the cofactorless equation, with torsion too.

   Verification writes k as n / d, checks that ratio, and tests (d S mod L) B - n A - d R = 0. The
   curve's group is cyclic of order 8 L, so every point is a multiple of one generator, and both
   equations say that 8 L divides some integer. One integer is d times the other, mod 8 L, and an
   odd d below L is coprime to 8 L. *)

prioritize_int();;

(* This is the test that `Ratio::is_of_vartime` makes, with the sign taken into n. *)
let passes_ratio_check = new_definition
 `passes_ratio_check (k:int) n d <=>
    ODD d /\ d < scalar_order /\ (k * &d == n) (mod &8) /\ (k * &d == n) (mod &scalar_order)`;;

let EVERY_POINT_IS_A_MULTIPLE = prove
 (`!P. P IN group_carrier edwards25519_group ==> ?e. P = group_zpow edwards25519_group EE_25519 e`,
  GEN_TAC THEN
  GEN_REWRITE_TAC (LAND_CONV o ONCE_DEPTH_CONV) [GSYM GENERATED_EDWARDS25519_GROUP] THEN
  SIMP_TAC[CARRIER_SUBGROUP_GENERATED_BY_SING; FULLGENERATOR_IN_GROUP_CARRIER_EDWARDS25519] THEN
  REWRITE_TAC[IN_ELIM_THM; IN_UNIV]);;

let DENOMINATOR_IS_COPRIME = prove
 (`!d. ODD d /\ d < n_25519 ==> coprime(&d:int, &8 * &n_25519)`,
  REPEAT STRIP_TAC THEN REWRITE_TAC[INT_OF_NUM_MUL; GSYM num_coprime; COPRIME_RMUL] THEN
  ASM_REWRITE_TAC[ARITH_RULE `8 = 2 EXP 3`; COPRIME_REXP; COPRIME_2] THEN
  ONCE_REWRITE_TAC[COPRIME_SYM] THEN SIMP_TAC[PRIME_COPRIME_EQ; PRIME_N25519] THEN
  ASM_MESON_TAC[DIVIDES_LE; NOT_LE; ODD]);;

let HALF_SIZE_VERDICT = prove
 (`!A R s k n d w.
      A IN group_carrier edwards25519_group /\ R IN group_carrier edwards25519_group /\
      passes_ratio_check k n d /\ (w == &d * s) (mod &scalar_order)
      ==> (group_mul edwards25519_group (times_base w)
            (group_mul edwards25519_group (group_zpow edwards25519_group A (--n))
                                          (group_zpow edwards25519_group R (-- &d))) =
           group_id edwards25519_group <=>
           times_base s = group_mul edwards25519_group R (group_zpow edwards25519_group A k))`,
  REPEAT GEN_TAC THEN REWRITE_TAC[passes_ratio_check; GSYM (funpow 4 CONJUNCT2 TIMES_BASE)] THEN
  GEN_REWRITE_TAC (LAND_CONV o funpow 2 RAND_CONV o LAND_CONV o ONCE_DEPTH_CONV)
                  [funpow 4 CONJUNCT2 TIMES_BASE] THEN
  REWRITE_TAC[statement "scalar_order"; GSYM n_25519] THEN STRIP_TAC THEN
  FIRST_X_ASSUM SUBST1_TAC THEN REWRITE_TAC[times_base] THEN
  MP_TAC GENERATOR_IN_GROUP_CARRIER_EDWARDS25519 THEN
  MAP_EVERY UNDISCH_TAC
   [`R IN group_carrier edwards25519_group`; `A IN group_carrier edwards25519_group`] THEN
  MAP_EVERY (fun e -> DISCH_THEN(X_CHOOSE_THEN e SUBST1_TAC o MATCH_MP EVERY_POINT_IS_A_MULTIPLE))
   [`a:int`; `r:int`; `b:int`] THEN
  SIMP_TAC[FULLGENERATOR_IN_GROUP_CARRIER_EDWARDS25519; GSYM GROUP_ZPOW_MUL; GSYM GROUP_ZPOW_ADD;
           GROUP_ZPOW_EQ; GROUP_ZPOW_EQ_ID; GROUP_ELEMENT_ORDER_EDWARDS25519_EE25519] THEN
  REWRITE_TAC[GSYM INT_OF_NUM_MUL] THEN
  MATCH_MP_TAC(INTEGER_RULE
   `coprime(d:int, m) /\ (k * d == n) (mod m)
    ==> (m divides b * d * s + a * --n + r * --d <=> (b * s == r + a * k) (mod m))`) THEN
  ASM_SIMP_TAC[DENOMINATOR_IS_COPRIME] THEN
  MATCH_MP_TAC(INTEGER_RULE
   `coprime(m:int, n) /\ (a == b) (mod m) /\ (a == b) (mod n) ==> (a == b) (mod (m * n))`) THEN
  ASM_REWRITE_TAC[GSYM num_coprime] THEN REWRITE_TAC[n_25519] THEN CONV_TAC COPRIME_CONV);;

do_list (uncurry show)
 ["passes_ratio_check", passes_ratio_check; "HALF_SIZE_VERDICT", HALF_SIZE_VERDICT];;

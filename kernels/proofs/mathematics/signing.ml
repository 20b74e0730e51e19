(* Theorem 3: what signing computes satisfies the verification equation of RFC 8032, section 5.1.7.

   With A = a B and R = r B, the equation S B = R + k A is S = r + k a mod L, since B has order L.
   An encoding names at most one point, so a verifier that decodes A and R gets these very points.
   SHA-512 may be any function here, and so may whatever gave a and r. *)

prioritize_int();;

let point_encoding = new_definition `point_encoding (x, y) = y + (x rem &2) * &2 pow 255`;;

(* Bytes are little-endian numbers, and `hash` takes the 64 bytes before the message and the
   message. *)
let rfc8032_verifies = new_definition
 `rfc8032_verifies (hash:int->M->int) public_key message (commitment, s) <=>
    &0 <= s /\ s < &n_25519 /\
    ?A R. A IN group_carrier edwards25519_group /\ point_encoding A = public_key /\
          R IN group_carrier edwards25519_group /\ point_encoding R = commitment /\
          times_base s =
          group_mul edwards25519_group R
           (group_zpow edwards25519_group A
                       (hash (commitment + public_key * &2 pow 256) message))`;;

let SIGNATURE_VERIFIES = prove
 (`!hash (message:M) a r k s.
      let public_key = point_encoding (times_base a)
      and commitment = point_encoding (times_base r) in
      (k == hash (commitment + public_key * &2 pow 256) message) (mod &scalar_order) /\
      (s == HD (signature_response [r; k; a])) (mod &scalar_order) /\
      &0 <= s /\ s < &scalar_order
      ==> rfc8032_verifies hash public_key message (commitment, s)`,
  REPEAT GEN_TAC THEN CONV_TAC let_CONV THEN UNFOLD_TAC ["signature_response"] THEN STRIP_TAC THEN
  ASM_REWRITE_TAC[rfc8032_verifies; n_25519; GSYM (statement "scalar_order")] THEN
  MAP_EVERY EXISTS_TAC [`times_base a`; `times_base r`] THEN REWRITE_TAC[TIMES_BASE] THEN
  REPLICATE_TAC 2 (POP_ASSUM(K ALL_TAC)) THEN REPEAT(POP_ASSUM MP_TAC) THEN CONV_TAC INTEGER_RULE);;

(* On the curve x^2 (1 + d y^2) = y^2 - 1, and the factor after x^2 is not zero, since d is not -1.
   *)
let Y_GIVES_X_UP_TO_SIGN = prove
 (`!x x' y. (x, y) IN group_carrier edwards25519_group /\
            (x', y) IN group_carrier edwards25519_group
            ==> &p_25519 divides x - x' \/ &p_25519 divides x + x'`,
  REWRITE_TAC[ON_EDWARDS25519] THEN REPEAT STRIP_TAC THEN
  SUBGOAL_THEN `&p_25519 divides (&1 + &d_25519) * (x - x') * (x + x')` MP_TAC THENL
   [REPEAT(FIRST_X_ASSUM(MP_TAC o check (not o is_eq o concl))) THEN CONV_TAC INTEGER_RULE;
    REWRITE_TAC[P_DIVIDES_PRODUCT] THEN
    CONV_TAC(LAND_CONV (LAND_CONV (REWRITE_CONV[d_25519] THENC P_DIVIDES_CONV))) THEN
    REWRITE_TAC[]]);;

let ENCODING_NAMES_ONE_POINT = prove
 (`!P Q. P IN group_carrier edwards25519_group /\ Q IN group_carrier edwards25519_group /\
         point_encoding P = point_encoding Q
         ==> P = Q`,
  REWRITE_TAC[FORALL_PAIR_THM; point_encoding; PAIR_EQ] THEN
  MAP_EVERY X_GEN_TAC [`x:int`; `y:int`; `x':int`; `y':int`] THEN STRIP_TAC THEN
  SUBGOAL_THEN `!a b. (a, b) IN group_carrier edwards25519_group
                      ==> &0 <= a /\ a < &p_25519 /\ &0 <= b /\ b < &p_25519`
  (fun th -> ASSUM_LIST(MAP_EVERY STRIP_ASSUME_TAC o mapfilter (MATCH_MP th))) THENL
   [REWRITE_TAC[ON_EDWARDS25519; INT_REM_EQ_SELF; INT_ABS_NUM] THEN
    SIMP_TAC[P_POSITIVE; INT_LT_IMP_NE];
    ALL_TAC] THEN
  SUBGOAL_THEN `y':int = y /\ x rem &2 = x' rem &2` (CONJUNCTS_THEN2 SUBST_ALL_TAC MP_TAC) THENL
   [MAP_EVERY (MP_TAC o C SPEC INT_REM_2_CASES) [`x:int`; `x':int`] THEN
    REPEAT(POP_ASSUM MP_TAC) THEN SPEC_TAC(`x rem &2`, `b:int`) THEN
    SPEC_TAC(`x' rem &2`, `b':int`) THEN REWRITE_TAC[p_25519] THEN INT_ARITH_TAC;
    REWRITE_TAC[INT_REM_EQ] THEN DISCH_TAC] THEN
  MP_TAC(SPECL [`x:int`; `x':int`; `y:int`] Y_GIVES_X_UP_TO_SIGN) THEN ASM_REWRITE_TAC[] THEN
  STRIP_TAC THENL
   [FIRST_X_ASSUM(MP_TAC o MATCH_MP INT_DIVIDES_LE) THEN ASM_INT_ARITH_TAC; ALL_TAC] THEN
  SUBGOAL_THEN `&2 * &p_25519 divides x + x'` (MP_TAC o MATCH_MP INT_DIVIDES_LE) THENL
   [MATCH_MP_TAC(INTEGER_RULE
     `coprime(m:int, n) /\ m divides z /\ n divides z ==> m * n divides z`) THEN
    ASM_REWRITE_TAC[GSYM num_coprime] THEN CONJ_TAC THENL
     [REWRITE_TAC[p_25519] THEN CONV_TAC COPRIME_CONV;
      ONCE_REWRITE_TAC[INT_ARITH `x + y:int = (x - y) + &2 * y`] THEN
      ASM_SIMP_TAC[INTEGER_RULE `(x:int == y) (mod n) ==> n divides (x - y) + n * y`]];
    ASM_INT_ARITH_TAC]);;

do_list (uncurry show)
 ["point_encoding", point_encoding; "ENCODING_NAMES_ONE_POINT", ENCODING_NAMES_ONE_POINT;
  "rfc8032_verifies", rfc8032_verifies; "SIGNATURE_VERIFIES", SIGNATURE_VERIFIES];;

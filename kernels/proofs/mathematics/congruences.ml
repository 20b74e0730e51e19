(* Tools for congruences mod p, which is all that the contracts of the curve speak of.

   Most goals here fall to one method: replace terms by congruent ones, multiply out the difference
   of the two sides, and find that p divides each coefficient. *)

prioritize_int();;

let is_inverse = new_definition
 `is_inverse (z:int) i <=>
    if (z == &0) (mod &p_25519) then (i == &0) (mod &p_25519) else (z * i == &1) (mod &p_25519)`;;
show "is_inverse" is_inverse;;

let EL_CLAUSES =
  let step n =
    let before = mk_small_numeral (n - 1) in
    let general = prove(`EL (SUC n) (CONS (h:A) t) = EL n t`, REWRITE_TAC[EL; TL]) in
    CONV_RULE (LAND_CONV (LAND_CONV NUM_SUC_CONV)) (INST [before, `n:num`] general) in
  prove(`EL 0 (CONS (h:A) t) = h`, REWRITE_TAC[EL; HD]) :: map step (1--64);;

(* Unfolds printed statements, and gives p its name. *)
let UNFOLD_CONV names =
  REWRITE_CONV (map statement names @ [APPEND; HD] @ EL_CLAUSES) THENC REWRITE_CONV[GSYM p_25519];;
let UNFOLD_TAC names = CONV_TAC (UNFOLD_CONV names);;

let CONG_ZERO = INTEGER_RULE `(x:int == &0) (mod n) <=> n divides x`;;

let P_POSITIVE = prove(`&0:int < &p_25519`, REWRITE_TAC[p_25519] THEN INT_ARITH_TAC);;

let P_DIVIDES_PRODUCT = prove
 (`!a b:int. &p_25519 divides a * b <=> &p_25519 divides a \/ &p_25519 divides b`,
  REWRITE_TAC[FORALL_INT_CASES; INT_MUL_LNEG; INT_MUL_RNEG; INT_NEG_NEG; INT_DIVIDES_RNEG] THEN
  SIMP_TAC[INT_OF_NUM_MUL; GSYM num_divides; PRIME_DIVPROD_EQ; PRIME_P25519]);;

(* Decides whether p divides a numeral. *)
let P_DIVIDES_CONV =
  REWR_CONV (GSYM INT_REM_EQ_0) THENC REWRITE_CONV[p_25519] THENC INT_REDUCE_CONV;;

let SMALL_NUMBERS_ARE_UNITS =
  map (fun n -> EQF_ELIM (P_DIVIDES_CONV (mk_comb(`(divides) (&p_25519:int)`, n))))
      [`&1:int`; `&2:int`; `&4:int`];;

(* Proves that p divides a polynomial, if it divides each coefficient. *)
let MULTIPLE_OF_P =
  let of_sum = INTEGER_RULE `&p_25519 divides a /\ &p_25519 divides b ==> &p_25519 divides a + b`
  and of_product = INTEGER_RULE `&p_25519 divides a ==> !b. &p_25519 divides a * b`
  and p_divides = `(divides) (&p_25519:int)` in
  let rec each_term tm =
    if is_binop `(+):int->int->int` tm then
      MATCH_MP of_sum (CONJ (each_term (lhand tm)) (each_term (rand tm)))
    else if is_binop `( * ):int->int->int` tm then
      SPEC (rand tm) (MATCH_MP of_product (each_term (lhand tm)))
    else
      try EQT_ELIM (P_DIVIDES_CONV (mk_comb(p_divides, tm)))
      with Failure _ -> failwith "the two sides differ mod p" in
  fun tm ->
    let expanded = (REWRITE_CONV[d_25519; e_25519; A_25519] THENC INT_POLY_CONV) tm in
    EQ_MP (SYM (AP_TERM p_divides expanded)) (each_term (rand (concl expanded)));;

(* Gives `(tm == tm') (mod p)`, where tm' has the right side of each congruence in place of its left
   side, and no `rem p`. *)
let SUBSTITUTED =
  let congruence claim = prove(claim, REWRITE_TAC[INT_CONG_LREM] THEN INTEGER_TAC) in
  let same = congruence `!a:int. (a == a) (mod &p_25519)`
  and chain = congruence
   `(a:int == b) (mod &p_25519) /\ (b == c) (mod &p_25519) ==> (a == c) (mod &p_25519)`
  and negated = congruence `(a:int == b) (mod &p_25519) ==> (--a == --b) (mod &p_25519)`
  and squared = congruence `(a:int == b) (mod &p_25519) ==> (a pow 2 == b * b) (mod &p_25519)`
  and reduced = congruence `(a:int == b) (mod &p_25519) ==> (a rem &p_25519 == b) (mod &p_25519)` in
  let for_operator operator = operator, congruence (subst [operator, `op:int->int->int`]
   `(a:int == b) (mod &p_25519) /\ (c:int == e) (mod &p_25519)
    ==> (op a c:int == op b e) (mod &p_25519)`) in
  let operators =
    map for_operator [`(+):int->int->int`; `(-):int->int->int`; `( * ):int->int->int`] in
  fun congruences ->
    let sides th = dest_binop (rator (rator (rator (concl th)))) (rator (concl th)) in
    let rec walk tm =
      match filter (fun th -> fst (sides th) = tm) congruences, strip_comb tm with
      | th :: _, _ -> MATCH_MP chain (CONJ th (walk (snd (sides th))))
      | _, (operator, [a; b]) when can (assoc operator) operators ->
          MATCH_MP (assoc operator operators) (CONJ (walk a) (walk b))
      | _, (Const("rem", _), [a; n]) when n = `&p_25519:int` -> MATCH_MP reduced (walk a)
      | _, (Const("int_pow", _), [a; n]) when n = `2` -> MATCH_MP squared (walk a)
      | _, (Const("int_neg", _), [a]) -> MATCH_MP negated (walk a)
      | _ -> SPEC tm same in
    walk;;

(* Proves `p divides t` or `(l == r) (mod p)`, after substituting the congruences from left to
   right. *)
let MOD_P_TAC =
  let transfer = INTEGER_RULE
   `(a:int == b) (mod &p_25519) ==> &p_25519 divides b ==> &p_25519 divides a`
  and as_difference = INTEGER_RULE `(a:int == b) (mod n) <=> n divides a - b` in
  fun congruences ->
    REPEAT CONJ_TAC THEN TRY (GEN_REWRITE_TAC I [as_difference]) THEN
    W(fun (_, goal) ->
      let implication = MATCH_MP transfer (SUBSTITUTED congruences (rand goal)) in
      ACCEPT_TAC (MP implication (MULTIPLE_OF_P (rand (lhand (concl implication))))));;

(* The same with every assumption that is a congruence mod p, which must not be circular. *)
let ASM_MOD_P_TAC =
  let is_congruence th = can (term_match [] `(a:int == b) (mod &p_25519)`) (concl th) in
  ASSUM_LIST (fun assumptions -> MOD_P_TAC (filter is_congruence assumptions));;

(* Proves a congruence that differs from a known one only in how its terms are arranged. *)
let REARRANGED_TAC =
  let rule = INTEGER_RULE
   `(a:int == b) (mod &p_25519)
    ==> !l r. (l - r == a - b) (mod &p_25519) \/ (l - r == b - a) (mod &p_25519)
              ==> (l == r) (mod &p_25519)` in
  fun known ->
    MATCH_MP_TAC (MATCH_MP rule known) THEN
    ((DISJ1_TAC THEN MOD_P_TAC []) ORELSE (DISJ2_TAC THEN MOD_P_TAC []));;

(* A contract says that p divides `EL n out - value`, multiplied out. This assumes each such claim
   of a conjunction in the form `(EL n out == value) (mod p)`, for n from 0 up. *)
let ASSUME_OUTPUTS_TAC =
  let isolate = INTEGER_RULE `&p_25519 divides t ==> !v:int. (v == v - t) (mod &p_25519)` in
  let solved out n claim =
    let output = list_mk_icomb "EL" [mk_small_numeral n; out] in
    let th =
      CONV_RULE (RATOR_CONV (RAND_CONV INT_POLY_CONV)) (SPEC output (MATCH_MP isolate claim)) in
    if free_in output (rand (rator (concl th))) then failwith "a claim does not give its output"
    else th in
  fun out claims ->
    let claims = CONJUNCTS claims in
    MAP_EVERY ASSUME_TAC (map2 (solved out) (0--(length claims - 1)) claims);;

let CONG_DIVIDES_P = INTEGER_RULE
 `!a b:int. (a == b) (mod &p_25519) ==> (&p_25519 divides a <=> &p_25519 divides b)`;;

let CANCEL_MOD_P = prove
 (`!s a b:int. ~(&p_25519 divides s) /\ (a * s == b * s) (mod &p_25519)
               ==> (a == b) (mod &p_25519)`,
  REWRITE_TAC[INTEGER_RULE `(a:int == b) (mod n) <=> n divides a - b`] THEN
  SIMP_TAC[GSYM INT_SUB_RDISTRIB; P_DIVIDES_PRODUCT] THEN MESON_TAC[]);;

(* One inversion of a product inverts a factor, as long as the other factor is not zero. *)
let INVERSE_OF_FACTOR = prove
 (`!a b ab i.
      (ab == a * b) (mod &p_25519) /\ is_inverse ab i /\ ~(&p_25519 divides b)
      ==> is_inverse a (i * b)`,
  REPEAT GEN_TAC THEN REWRITE_TAC[is_inverse; CONG_ZERO] THEN
  DISCH_THEN(CONJUNCTS_THEN2 ASSUME_TAC MP_TAC) THEN
  FIRST_ASSUM(SUBST1_TAC o MATCH_MP CONG_DIVIDES_P) THEN REWRITE_TAC[P_DIVIDES_PRODUCT] THEN
  ASM_CASES_TAC `&p_25519 divides (b:int)` THEN ASM_REWRITE_TAC[] THEN
  COND_CASES_TAC THEN ASM_REWRITE_TAC[] THEN
  UNDISCH_TAC `(ab:int == a * b) (mod &p_25519)` THEN CONV_TAC INTEGER_RULE);;

let FIELD_25519 = prove
 (`field (integer_mod_ring p_25519)`, REWRITE_TAC[FIELD_INTEGER_MOD_RING; PRIME_P25519]);;

let IN_FIELD_25519 = prove
 (`!a. a IN ring_carrier (integer_mod_ring p_25519) <=> a rem &p_25519 = a`,
  REWRITE_TAC[IN_INTEGER_MOD_RING_CARRIER; INT_REM_EQ_SELF; INT_ABS_NUM]);;

(* The library's inverse of zero is zero too. *)
let RING_INV_IS_INVERSE = prove
 (`!z. is_inverse z (ring_inv (integer_mod_ring p_25519) (z rem &p_25519))`,
  GEN_TAC THEN REWRITE_TAC[is_inverse; CONG_ZERO; GSYM INT_REM_EQ_0] THEN COND_CASES_TAC THENL
   [MP_TAC(ISPEC `integer_mod_ring p_25519` RING_INV_0) THEN
    ASM_SIMP_TAC[INTEGER_MOD_RING; INT_REM_ZERO];
    MP_TAC(ISPECL [`integer_mod_ring p_25519`; `z rem &p_25519`] FIELD_MUL_RINV) THEN
    ASM_REWRITE_TAC[FIELD_25519; IN_FIELD_25519; INT_REM_REM] THEN
    ASM_REWRITE_TAC[INTEGER_MOD_RING; INT_REM_EQ] THEN DISCH_THEN REARRANGED_TAC]);;

let INVERSE_IS_UNIQUE = prove
 (`!z z' i j. (z == z') (mod &p_25519) /\ is_inverse z i /\ is_inverse z' j
              ==> (i == j) (mod &p_25519)`,
  REPEAT GEN_TAC THEN REWRITE_TAC[is_inverse; CONG_ZERO] THEN
  DISCH_THEN(CONJUNCTS_THEN2 ASSUME_TAC MP_TAC) THEN
  FIRST_ASSUM(SUBST1_TAC o MATCH_MP CONG_DIVIDES_P) THEN POP_ASSUM MP_TAC THEN
  COND_CASES_TAC THEN REWRITE_TAC[] THEN CONV_TAC INTEGER_RULE);;

(* Theorem 2, first part: the contracts of addition and doubling are the Edwards group law.

   The library defines the sum by two divisions, and proves that their denominators are never zero
   on the curve. Each contract gives the same numerators and denominators, all times one factor.
   That factor is a product of the arguments' denominators, so it is not zero either. *)

prioritize_int();;

let as_fractions = new_definition
 `as_fractions (x, y) (s:int list) <=>
    (EL 0 s == x * EL 1 s) (mod &p_25519) /\ ~(&p_25519 divides EL 1 s) /\
    (EL 2 s == y * EL 3 s) (mod &p_25519) /\ ~(&p_25519 divides EL 3 s)`;;

let as_extended = new_definition
 `as_extended (x, y) (s:int list) <=>
    (EL 0 s == y * EL 3 s) (mod &p_25519) /\ (EL 1 s == x * EL 3 s) (mod &p_25519) /\
    (EL 2 s == x * y * EL 3 s) (mod &p_25519) /\ ~(&p_25519 divides EL 3 s)`;;

let as_cached = new_definition
 `as_cached (x, y) (z:int) (plus, minus, t2d, z2) <=>
    (plus == (y + x) * z) (mod &p_25519) /\ (minus == (y - x) * z) (mod &p_25519) /\
    (t2d == &2 * &d_25519 * x * y * z) (mod &p_25519) /\ (z2 == &2 * z) (mod &p_25519) /\
    ~(&p_25519 divides z)`;;

let ON_EDWARDS25519 = prove
 (`!x y. (x, y) IN group_carrier edwards25519_group <=>
         x rem &p_25519 = x /\ y rem &p_25519 = y /\
         (y * y - x * x == &1 + &d_25519 * x * x * y * y) (mod &p_25519)`,
  REPEAT GEN_TAC THEN REWRITE_TAC[EDWARDS25519_GROUP] THEN GEN_REWRITE_TAC LAND_CONV [IN] THEN
  REWRITE_TAC[edwards_curve; IN_FIELD_25519] THEN AP_TERM_TAC THEN AP_TERM_TAC THEN
  REWRITE_TAC[INTEGER_MOD_RING_CLAUSES; INT_REM_EQ] THEN EQ_TAC THEN DISCH_THEN REARRANGED_TAC);;

let FRACTIONS_SCALED = prove
 (`!point s. as_fractions point s
             ==> !scale t. ~(&p_25519 divides scale) /\
                           (EL 0 t == EL 0 s * scale) (mod &p_25519) /\
                           (EL 1 t == EL 1 s * scale) (mod &p_25519) /\
                           (EL 2 t == EL 2 s * scale) (mod &p_25519) /\
                           (EL 3 t == EL 3 s * scale) (mod &p_25519)
                           ==> as_fractions point t`,
  REWRITE_TAC[FORALL_PAIR_THM; as_fractions] THEN
  REPEAT(GEN_TAC ORELSE DISCH_THEN STRIP_ASSUME_TAC) THEN REPEAT CONJ_TAC THEN
  (ASM_MOD_P_TAC ORELSE ASM_MESON_TAC[CONG_DIVIDES_P; P_DIVIDES_PRODUCT]));;

let FRACTIONS_EXTENDED = prove
 (`!point s. as_fractions point s
             ==> !scale t. ~(&p_25519 divides scale) /\
                           (EL 0 t == (EL 2 s * EL 1 s) * scale) (mod &p_25519) /\
                           (EL 1 t == (EL 0 s * EL 3 s) * scale) (mod &p_25519) /\
                           (EL 2 t == (EL 0 s * EL 2 s) * scale) (mod &p_25519) /\
                           (EL 3 t == (EL 1 s * EL 3 s) * scale) (mod &p_25519)
                           ==> as_extended point t`,
  REWRITE_TAC[FORALL_PAIR_THM; as_fractions; as_extended] THEN
  REPEAT(GEN_TAC ORELSE DISCH_THEN STRIP_ASSUME_TAC) THEN REPEAT CONJ_TAC THEN
  (ASM_MOD_P_TAC ORELSE
   (FIRST_X_ASSUM(SUBST1_TAC o MATCH_MP CONG_DIVIDES_P) THEN ASM_REWRITE_TAC[P_DIVIDES_PRODUCT])));;

let QUOTIENTS_AS_FRACTIONS = prove
 (`!a b c e. ~(b rem &p_25519 = &0) /\ ~(e rem &p_25519 = &0)
             ==> as_fractions
                  (ring_div (integer_mod_ring p_25519) (a rem &p_25519) (b rem &p_25519),
                   ring_div (integer_mod_ring p_25519) (c rem &p_25519) (e rem &p_25519))
                  [a; b; c; e]`,
  REPEAT GEN_TAC THEN MAP_EVERY (MP_TAC o C SPEC RING_INV_IS_INVERSE) [`b:int`; `e:int`] THEN
  REWRITE_TAC[as_fractions; ring_div; INTEGER_MOD_RING; INT_REM_EQ_0; is_inverse; CONG_ZERO] THEN
  UNFOLD_TAC [] THEN REPEAT(COND_CASES_TAC THEN ASM_REWRITE_TAC[]) THEN
  REWRITE_TAC[GSYM INT_REM_EQ] THEN CONV_TAC INT_REM_DOWN_CONV THEN REWRITE_TAC[INT_REM_EQ] THEN
  CONV_TAC INTEGER_RULE);;

(* Our checker takes it on trust that these denominators are not zero. *)
let ADDITION_LAW_IS_GROUP_LAW = prove
 (`!x1 y1 x2 y2.
      (x1, y1) IN group_carrier edwards25519_group /\ (x2, y2) IN group_carrier edwards25519_group
      ==> as_fractions (group_mul edwards25519_group (x1, y1) (x2, y2))
                       (addition_law [x1; y1; x2; y2])`,
  REWRITE_TAC[EDWARDS25519_GROUP; IN] THEN REPEAT STRIP_TAC THEN
  MP_TAC(ISPECL [`integer_mod_ring p_25519`; `&e_25519:int`; `&d_25519:int`;
                 `x1:int`; `y1:int`; `x2:int`; `y2:int`] EDWARDS_NONSINGULAR_DENOMINATORS) THEN
  ASM_REWRITE_TAC[FIELD_25519; EDWARDS_NONSINGULAR_25519; IN_FIELD_25519] THEN ANTS_TAC THENL
   [REWRITE_TAC[e_25519; d_25519; p_25519] THEN CONV_TAC INT_REDUCE_CONV; ALL_TAC] THEN
  REWRITE_TAC[edwards_add; INTEGER_MOD_RING_CLAUSES] THEN
  W(fun (_, goal) ->
    let x, y = dest_pair (lhand (rand goal)) in
    let parts = map lhand [lhand x; rand x; lhand y; rand y] in
    DISCH_THEN(MP_TAC o MATCH_MP FRACTIONS_SCALED o MP (SPECL parts QUOTIENTS_AS_FRACTIONS))) THEN
  DISCH_THEN MATCH_MP_TAC THEN EXISTS_TAC `&1:int` THEN REWRITE_TAC SMALL_NUMBERS_ARE_UNITS THEN
  UNFOLD_TAC ["addition_law"] THEN MOD_P_TAC []);;

(* On the curve, the denominators of a doubling need no d. *)
let DOUBLING_LAW = prove
 (`!x y. (x, y) IN group_carrier edwards25519_group
         ==> as_fractions (group_mul edwards25519_group (x, y) (x, y))
                          [&2 * x * y; y * y - x * x; y * y + x * x; &2 - y * y + x * x]`,
  REPEAT GEN_TAC THEN DISCH_THEN(fun on_curve ->
    MATCH_MP_TAC(MATCH_MP FRACTIONS_SCALED
                  (MATCH_MP ADDITION_LAW_IS_GROUP_LAW (CONJ on_curve on_curve))) THEN
    EXISTS_TAC `&1:int` THEN REWRITE_TAC SMALL_NUMBERS_ARE_UNITS THEN
    UNFOLD_TAC ["addition_law"] THEN REPEAT CONJ_TAC THEN
    (MOD_P_TAC [] ORELSE
     REARRANGED_TAC (last (CONJUNCTS (REWRITE_RULE[ON_EDWARDS25519] on_curve))))));;

(* Finishes a goal `contract ==> form sum out`, whose contract accepts its inputs. `law` gives the
   sum's fractions, and `scale` is the factor by which the contract's outputs differ from those. *)
let CONTRACT_GIVES_TAC names form law scale =
  UNFOLD_TAC names THEN ASM_REWRITE_TAC[INT_OF_NUM_EQ; ARITH_EQ] THEN
  DISCH_THEN(MP_TAC o CONJUNCT2) THEN ANTS_TAC THENL [ASM_MOD_P_TAC; ALL_TAC] THEN
  DISCH_THEN(ASSUME_OUTPUTS_TAC `out:int list`) THEN
  MATCH_MP_TAC(MATCH_MP form law) THEN EXISTS_TAC scale THEN CONJ_TAC THENL
   [ASM_REWRITE_TAC(P_DIVIDES_PRODUCT :: INT_DIVIDES_RNEG :: SMALL_NUMBERS_ARE_UNITS);
    UNFOLD_TAC ("addition_law" :: names) THEN ASM_MOD_P_TAC];;

let sum_of first second =
  let on_curve point =
    ASSUME (subst [point, `P:int#int`] `P IN group_carrier edwards25519_group`) in
  if first = second then MATCH_MP DOUBLING_LAW (on_curve first)
  else MATCH_MP ADDITION_LAW_IS_GROUP_LAW (CONJ (on_curve first) (on_curve second));;

(* Assumes all hypotheses but the last, which is the contract. *)
let OPEN_HYPOTHESES_TAC =
  REPEAT GEN_TAC THEN REWRITE_TAC[IMP_CONJ; LET_DEF; LET_END_DEF] THEN
  REPEAT(W(fun (_, goal) ->
    if is_imp (rand goal) then
      DISCH_THEN(STRIP_ASSUME_TAC o CONV_RULE
        (REWRITE_CONV[as_fractions; as_extended; as_cached] THENC UNFOLD_CONV []))
    else NO_TAC));;

let DOUBLE_IS_GROUP_LAW = prove
 (`!x y xn xd yn yd out.
      let inp = [x; y; xn; xd; yn; yd] in
      (x, y) IN group_carrier edwards25519_group /\ as_fractions (x, y) [xn; xd; yn; yd] /\
      double_accepts inp /\ double_contract inp out
      ==> as_fractions (group_mul edwards25519_group (x, y) (x, y)) out`,
  OPEN_HYPOTHESES_TAC THEN
  CONTRACT_GIVES_TAC ["double_contract"] FRACTIONS_SCALED (sum_of `x:int, y:int` `x:int, y:int`)
                     `xd * yd * xd * yd:int`);;

let ADD_IS_GROUP_LAW = prove
 (`!x1 y1 x2 y2 z xn xd yn yd plus minus t2d z2 out.
      let inp = [x1; y1; x2; y2; z; xn; xd; yn; yd; plus; minus; t2d; z2] in
      (x1, y1) IN group_carrier edwards25519_group /\ as_fractions (x1, y1) [xn; xd; yn; yd] /\
      (x2, y2) IN group_carrier edwards25519_group /\ as_cached (x2, y2) z (plus, minus, t2d, z2) /\
      add_accepts inp /\ add_contract inp out
      ==> as_fractions (group_mul edwards25519_group (x1, y1) (x2, y2)) out`,
  OPEN_HYPOTHESES_TAC THEN
  CONTRACT_GIVES_TAC ["add_contract"] FRACTIONS_SCALED (sum_of `x1:int, y1:int` `x2:int, y2:int`)
                     `&2 * xd * yd * z:int`);;

(* An affine addend is a cached point whose last element is 1, so that its z is a half. *)
let affine_addition name =
  let half = mk_intconst (quo_num (dest_numeral (rand (concl p_25519)) +/ Int 1) (Int 2)) in
  let constant suffix = mk_const(name ^ suffix, []) in
  prove
   (subst [constant "_accepts", `accepts:int list->bool`;
           constant "_contract", `contract:int list->int list->bool`]
     `!x1 y1 x2 y2 z xn xd yn yd plus minus t2d rest out.
        let inp = APPEND [x1; y1; x2; y2; xn; xd; yn; yd; plus; minus; t2d] rest in
        (x1, y1) IN group_carrier edwards25519_group /\ as_fractions (x1, y1) [xn; xd; yn; yd] /\
        (x2, y2) IN group_carrier edwards25519_group /\
        as_cached (x2, y2) z (plus, minus, t2d, &1) /\
        accepts inp /\ contract inp out
        ==> as_fractions (group_mul edwards25519_group (x1, y1) (x2, y2)) out`,
    OPEN_HYPOTHESES_TAC THEN
    UNDISCH_THEN `(&1:int == &2 * z) (mod &p_25519)` (fun th ->
      SUBGOAL_THEN (subst [half, `h:int`] `(z:int == h) (mod &p_25519)`) ASSUME_TAC THENL
       [MATCH_MP_TAC(SPEC `&2:int` CANCEL_MOD_P) THEN REWRITE_TAC SMALL_NUMBERS_ARE_UNITS THEN
        REARRANGED_TAC th;
        ALL_TAC]) THEN
    CONTRACT_GIVES_TAC [name ^ "_contract"] FRACTIONS_SCALED
                       (sum_of `x1:int, y1:int` `x2:int, y2:int`) `xd * yd:int`);;

(* The backends that hold four elements side by side differ only in their number of limbs. *)
let in_lanes kind routine =
  let constant suffix = mk_const(kind ^ "_" ^ routine ^ "_in_lanes" ^ suffix, []) in
  subst [constant "_accepts", `accepts:int list->bool`;
         constant "_contract", `contract:int list->int list->bool`;
         mk_const(kind ^ "_lanes", []), `lanes:int list->int list`];;

let doubling_in_lanes kind = prove
 (in_lanes kind "double"
   `!yz xz xyz z x y words out.
      let inp = APPEND [yz; xz; xyz; z; x; y] words in
      (x, y) IN group_carrier edwards25519_group /\ as_extended (x, y) [yz; xz; xyz; z] /\
      accepts inp /\ contract inp (out:int list)
      ==> as_extended (group_mul edwards25519_group (x, y) (x, y)) (lanes out)`,
  OPEN_HYPOTHESES_TAC THEN
  CONTRACT_GIVES_TAC [kind ^ "_double_in_lanes_contract"; kind ^ "_lanes"] FRACTIONS_EXTENDED
                     (sum_of `x:int, y:int` `x:int, y:int`) `--(z * z * z * z):int`);;

let EDWARDS25519_NEGATION = prove
 (`!x y. group_inv edwards25519_group (x, y) = (--x rem &p_25519, y)`,
  REWRITE_TAC[EDWARDS25519_GROUP; edwards_neg; INTEGER_MOD_RING]);;

(* The cached point and the bit that asks for a subtraction come after the words of the sum. *)
let addition_in_lanes kind words =
  let after n = list_mk_icomb "EL" [mk_small_numeral (words + n); `rest:int list`] in
  let fields = zip (map after (0--4)) [`plus:int`; `minus:int`; `t2d:int`; `zz:int`; `bit:int`] in
  let finish addend =
    CONTRACT_GIVES_TAC [kind ^ "_add_in_lanes_contract"; kind ^ "_lanes"] FRACTIONS_EXTENDED
                       (sum_of `x1:int, y1:int` addend) `&4 * z1 * z2 * z1 * z2:int` in
  let claim = in_lanes kind "add" (subst fields
   `let inp = APPEND [yz; xz; xyz; z1; x1; y1; x2; y2; z2] rest in
    (x1, y1) IN group_carrier edwards25519_group /\ as_extended (x1, y1) [yz; xz; xyz; z1] /\
    (x2, y2) IN group_carrier edwards25519_group /\
    as_cached (x2, y2) z2 (plus, minus, t2d, zz) /\
    accepts inp /\ contract inp (out:int list)
    ==> as_extended
         (group_mul edwards25519_group (x1, y1)
           (if bit:int = &1 then group_inv edwards25519_group (x2, y2) else (x2, y2)))
         (lanes out)`) in
  let is_a_bit = subst fields `bit:int = &0 \/ bit = &1` in
  GEN_ALL (prove(claim,
    OPEN_HYPOTHESES_TAC THEN SUBGOAL_THEN is_a_bit STRIP_ASSUME_TAC THENL
     [POP_ASSUM(MP_TAC o end_itlist CONJ o filter (free_in (after 4) o concl) o CONJUNCTS o
                CONV_RULE (UNFOLD_CONV [kind ^ "_add_in_lanes_accepts"])) THEN INT_ARITH_TAC;
      finish `x2:int, y2:int`;
      MP_TAC(ISPECL [`edwards25519_group`; `x2:int, y2:int`] GROUP_INV) THEN
      ASM_REWRITE_TAC[EDWARDS25519_NEGATION] THEN DISCH_TAC THEN
      finish `--x2 rem &p_25519, y2:int`]));;

do_list (uncurry show)
 ["as_fractions", as_fractions; "ADDITION_LAW_IS_GROUP_LAW", ADDITION_LAW_IS_GROUP_LAW;
  "DOUBLE_IS_GROUP_LAW", DOUBLE_IS_GROUP_LAW; "as_cached", as_cached;
  "ADD_IS_GROUP_LAW", ADD_IS_GROUP_LAW;
  "ADD_AFFINE_IS_GROUP_LAW", affine_addition "add_affine";
  "ADD_AND_LOOK_UP_IS_GROUP_LAW", affine_addition "add_and_look_up";
  "as_extended", as_extended;
  "AVX2_DOUBLE_IS_GROUP_LAW", doubling_in_lanes "avx2";
  "IFMA_DOUBLE_IS_GROUP_LAW", doubling_in_lanes "ifma";
  "AVX2_ADD_IS_GROUP_LAW", addition_in_lanes "avx2" 40;
  "IFMA_ADD_IS_GROUP_LAW", addition_in_lanes "ifma" 20];;

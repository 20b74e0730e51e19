(* Theorem 2, second part: the fixed-base sum is k B, and its image is the X25519 public key.

   Our checker computes the table, and follows the code's sum, by the addition law alone. Since that
   law is the group's, entry j of row i is j 32^i B, and each partial sum is a multiple of B. The
   library has the isomorphism to the Montgomery curve, which takes B to the point with u = 9. *)

prioritize_int();;

let point_mod_p = new_definition `point_mod_p (x, y) = (x rem &p_25519, y rem &p_25519)`;;

let is_sum = new_definition
 `is_sum (x1, y1) (x2, y2) (x, y) <=>
    let law = addition_law [x1; y1; x2; y2] in
    (EL 0 law == x * EL 1 law) (mod &p_25519) /\ (EL 2 law == y * EL 3 law) (mod &p_25519)`;;

let is_table = new_definition
 `is_table (table:num->num->int#int) <=>
    table 0 1 = (EL 0 base_point, EL 1 base_point) /\
    !row. row < table_rows
          ==> table row 0 = (&0, &1) /\
              (!n. n < 16 ==> is_sum (table row n) (table row 1) (table row (SUC n))) /\
              is_sum (table row 16) (table row 16) (table (SUC row) 1)`;;

let signed_entry = new_definition
 `signed_entry (row:num->int#int) digit =
    let entry = row (num_of_int (abs digit)) in
    if digit < &0 then (--(FST entry), SND entry) else entry`;;

let times_base = new_definition `times_base k = group_zpow edwards25519_group E_25519 k`;;

let TIMES_BASE = prove
 (`(!k. times_base k IN group_carrier edwards25519_group) /\
   (!j k. group_mul edwards25519_group (times_base j) (times_base k) = times_base (j + k)) /\
   (!j k. group_zpow edwards25519_group (times_base j) k = times_base (j * k)) /\
   (!k. group_inv edwards25519_group (times_base k) = times_base (--k)) /\
   (!j k. times_base j = times_base k <=> (j == k) (mod &scalar_order))`,
  SIMP_TAC[times_base; GENERATOR_IN_GROUP_CARRIER_EDWARDS25519; GROUP_ZPOW; GROUP_ZPOW_ADD;
           GROUP_ZPOW_MUL; GROUP_ZPOW_NEG] THEN
  SIMP_TAC[GROUP_ZPOW_EQ; GENERATOR_IN_GROUP_CARRIER_EDWARDS25519] THEN
  REWRITE_TAC[GROUP_ELEMENT_ORDER_EDWARDS25519_E25519; statement "scalar_order"; n_25519]);;

let FIRST_MULTIPLES = prove
 (`point_mod_p (&0, &1) = times_base (&0) /\
   point_mod_p (EL 0 base_point, EL 1 base_point) = times_base (&1)`,
  SIMP_TAC[times_base; GROUP_ZPOW_0; GROUP_ZPOW_1; GENERATOR_IN_GROUP_CARRIER_EDWARDS25519] THEN
  REWRITE_TAC[point_mod_p; EDWARDS25519_GROUP; edwards_0; INTEGER_MOD_RING; E_25519] THEN
  UNFOLD_TAC ["base_point"] THEN REWRITE_TAC[p_25519] THEN CONV_TAC INT_REDUCE_CONV THEN
  REWRITE_TAC[]);;

let IS_SUM_IS_GROUP_LAW = prove
 (`!first second total.
      is_sum first second total /\ point_mod_p first IN group_carrier edwards25519_group /\
      point_mod_p second IN group_carrier edwards25519_group
      ==> point_mod_p total =
        group_mul edwards25519_group (point_mod_p first) (point_mod_p second)`,
  REWRITE_TAC[FORALL_PAIR_THM; point_mod_p; is_sum; LET_DEF; LET_END_DEF] THEN
  MAP_EVERY X_GEN_TAC [`x1:int`; `y1:int`; `x2:int`; `y2:int`; `x:int`; `y:int`] THEN
  DISCH_THEN(CONJUNCTS_THEN2 MP_TAC (fun on_curve ->
    MP_TAC(MATCH_MP GROUP_MUL on_curve) THEN
    MP_TAC(SPECL [`&1:int`; `addition_law [x1; y1; x2; y2]`]
      (MATCH_MP FRACTIONS_SCALED (MATCH_MP ADDITION_LAW_IS_GROUP_LAW on_curve))))) THEN
  ANTS_TAC THENL
   [REWRITE_TAC SMALL_NUMBERS_ARE_UNITS THEN UNFOLD_TAC ["addition_law"] THEN MOD_P_TAC [];
    ALL_TAC] THEN
  W(fun (_, goal) -> SPEC_TAC(lhand (lhand goal), `total:int#int`)) THEN
  REWRITE_TAC[FORALL_PAIR_THM; as_fractions; ON_EDWARDS25519; PAIR_EQ] THEN
  SUBGOAL_THEN
   `!n d a b. (n == a * d) (mod &p_25519) /\ (n == b * d) (mod &p_25519) /\
              ~(&p_25519 divides d) /\ b rem &p_25519 = b
              ==> a rem &p_25519 = b`
  (fun same -> MESON_TAC[same]) THEN
  MESON_TAC[CANCEL_MOD_P; INT_REM_EQ]);;

let SUM_OF_MULTIPLES = prove
 (`!first second total j k.
      is_sum first second total /\ point_mod_p first = times_base j /\
      point_mod_p second = times_base k
      ==> point_mod_p total = times_base (j + k)`,
  MESON_TAC[IS_SUM_IS_GROUP_LAW; TIMES_BASE]);;

let TABLE_HOLDS_MULTIPLES = prove
 (`!table row n. is_table table /\ row < table_rows /\ n <= 16
                 ==> point_mod_p (table row n) = times_base (&n * &2 pow (table_window * row))`,
  GEN_TAC THEN ASM_CASES_TAC `is_table table` THEN ASM_REWRITE_TAC[] THEN
  POP_ASSUM(STRIP_ASSUME_TAC o REWRITE_RULE[is_table]) THEN
  SUBGOAL_THEN
   `!row k. row < table_rows /\ point_mod_p (table row 1) = times_base k
            ==> !n. n <= 16 ==> point_mod_p (table row n) = times_base (&n * k)`
  ASSUME_TAC THENL
   [REPEAT GEN_TAC THEN STRIP_TAC THEN INDUCT_TAC THEN
    ASM_SIMP_TAC[INT_MUL_LZERO; FIRST_MULTIPLES; LE_SUC_LT] THEN DISCH_TAC THEN
    REWRITE_TAC[GSYM INT_OF_NUM_SUC; INT_ADD_RDISTRIB; INT_MUL_LID] THEN
    MATCH_MP_TAC SUM_OF_MULTIPLES THEN
    MAP_EVERY EXISTS_TAC [`table (row:num) (n:num):int#int`; `table (row:num) 1:int#int`] THEN
    ASM_SIMP_TAC[LT_IMP_LE];
    ALL_TAC] THEN
  SUBGOAL_THEN
   `!row. row < table_rows
          ==> point_mod_p (table row 1) = times_base (&2 pow (table_window * row))`
  (fun th -> ASM_MESON_TAC[th]) THEN
  INDUCT_TAC THEN ASM_REWRITE_TAC[MULT_CLAUSES; INT_POW; FIRST_MULTIPLES] THEN
  DISCH_THEN(ASSUME_TAC o MATCH_MP (ARITH_RULE `SUC m < n ==> m < n`)) THEN
  SUBGOAL_THEN `!k:int. &2 pow table_window * k = &16 * k + &16 * k` (fun th ->
    REWRITE_TAC[INT_POW_ADD; th]) THENL
   [REWRITE_TAC[statement "table_window"] THEN INT_ARITH_TAC; ALL_TAC] THEN
  MATCH_MP_TAC SUM_OF_MULTIPLES THEN REPEAT(EXISTS_TAC `table (row:num) 16:int#int`) THEN
  ASM_MESON_TAC[LE_REFL]);;

let SIGNED_ENTRY = prove
 (`!table row digit.
      is_table table /\ row < table_rows /\ abs digit <= &16
      ==> point_mod_p (signed_entry (table row) digit) =
          times_base (digit * &2 pow (table_window * row))`,
  GEN_TAC THEN GEN_TAC THEN
  SUBGOAL_THEN
   `!entry. point_mod_p (--(FST entry), SND entry) =
     group_inv edwards25519_group (point_mod_p entry)`
  ASSUME_TAC THENL
   [REWRITE_TAC[FORALL_PAIR_THM; point_mod_p; EDWARDS25519_NEGATION; INT_NEG_REM]; ALL_TAC] THEN
  REWRITE_TAC[FORALL_INT_CASES; signed_entry; LET_DEF; LET_END_DEF] THEN
  REWRITE_TAC[INT_ABS_NEG; INT_ABS_NUM; NUM_OF_INT_OF_NUM; INT_OF_NUM_LE] THEN
  REPEAT STRIP_TAC THEN COND_CASES_TAC THEN
  ASM_SIMP_TAC[TABLE_HOLDS_MULTIPLES; CONJUNCT1 (funpow 3 CONJUNCT2 TIMES_BASE)] THEN
  AP_TERM_TAC THEN REWRITE_TAC[GSYM INT_MUL_LNEG] THEN AP_THM_TAC THEN AP_TERM_TAC THEN
  POP_ASSUM MP_TAC THEN INT_ARITH_TAC);;

let FIXED_BASE_SUM = prove
 (`!table digit total.
      is_table table /\ total 0 = (&0, &1) /\
      (!row. row < table_rows
             ==> abs (digit row) <= &16 /\
                 is_sum (total row) (signed_entry (table row) (digit row)) (total (SUC row)))
      ==> !rows. rows <= table_rows
                 ==> point_mod_p (total rows) =
                     times_base (isum {row | row < rows}
                                      (\row. digit row * &2 pow (table_window * row)))`,
  REPEAT GEN_TAC THEN STRIP_TAC THEN INDUCT_TAC THEN
  ASM_SIMP_TAC[NUMSEG_CLAUSES_LT; ISUM_CLAUSES; FIRST_MULTIPLES; FINITE_NUMSEG_LT] THEN
  REWRITE_TAC[IN_ELIM_THM; LT_REFL; LE_SUC_LT] THEN DISCH_TAC THEN
  ONCE_REWRITE_TAC[INT_ADD_SYM] THEN MATCH_MP_TAC SUM_OF_MULTIPLES THEN
  MAP_EVERY EXISTS_TAC
   [`total (rows:num):int#int`; `signed_entry (table (rows:num)) (digit rows)`] THEN
  ASM_SIMP_TAC[SIGNED_ENTRY; LT_IMP_LE]);;

(* The map's two special points have u = 0, which is also what the library's division gives there.
   *)
let MONTGOMERY_U = prove
 (`!x y. montgomery_xmap (integer_mod_ring p_25519) (curve25519_of_edwards25519 (x, y)) =
         ring_div (integer_mod_ring p_25519) ((&1 + y) rem &p_25519) ((&1 - y) rem &p_25519)`,
  REPEAT GEN_TAC THEN REWRITE_TAC[curve25519_of_edwards25519; montgomery_of_edwards; PAIR_EQ] THEN
  REPEAT(COND_CASES_TAC THEN ASM_REWRITE_TAC[montgomery_xmap]) THEN
  REWRITE_TAC[INTEGER_MOD_RING_CLAUSES] THEN CONV_TAC INT_REM_DOWN_CONV THEN
  REWRITE_TAC[ring_div; INT_SUB_REFL; INT_ADD_RINV; INT_REM_ZERO; INTEGER_MOD_RING] THEN
  REWRITE_TAC[REWRITE_RULE[INTEGER_MOD_RING] (ISPEC `integer_mod_ring p_25519` RING_INV_0)] THEN
  REWRITE_TAC[INT_MUL_LZERO; INT_MUL_RZERO; INT_REM_ZERO]);;

let U_OF_BASE_MULTIPLE = prove
 (`!k. montgomery_xmap (integer_mod_ring p_25519)
                       (curve25519_of_edwards25519 (times_base (&(clamped k)))) =
       &(rfcx25519(k, 9))`,
  GEN_TAC THEN REWRITE_TAC[times_base; GROUP_NPOW; rfcx25519; CLAMPED] THEN
  SIMP_TAC[MATCH_MP GROUP_HOMOMORPHISM_POW (CONJUNCT1
             (REWRITE_RULE[group_isomorphisms] GROUP_ISOMORPHISMS_EDWARDS25519_CURVE25519));
           GENERATOR_IN_GROUP_CARRIER_EDWARDS25519; CURVE25519_OF_EDWARDS25519_E25519] THEN
  MP_TAC(ISPECL [`integer_mod_ring p_25519`; `clamped k`; `9`; `C_25519`] PUREX25519) THEN
  REWRITE_TAC[FIELD_25519; INTEGER_MOD_RING_CHAR; CURVE25519X_CURVE25519_GROUP] THEN
  REWRITE_TAC[GENERATOR_IN_GROUP_CARRIER_CURVE25519; INTEGER_MOD_RING_OF_NUM; INT_OF_NUM_REM] THEN
  SIMP_TAC[MOD_LT; PUREX25519_BOUND; ARITH_RULE `9 < 2 EXP 255`] THEN DISCH_THEN MATCH_MP_TAC THEN
  REWRITE_TAC[C_25519; montgomery_xmap; p_25519] THEN CONV_TAC NUM_REDUCE_CONV);;

(* The denominator is not zero, which lets a server invert it together with the ladder's. *)
let X25519_PUBLIC_KEY = prove
 (`!k r x y scale numerator denominator i.
      (r == &(clamped k)) (mod &scalar_order) /\ point_mod_p (x, y) = times_base r /\
      ~(&p_25519 divides scale) /\
      (numerator == EL 0 (montgomery_fraction [y]) * scale) (mod &p_25519) /\
      (denominator == EL 1 (montgomery_fraction [y]) * scale) (mod &p_25519) /\
      is_inverse denominator i
      ==> (numerator * i) rem &p_25519 = &(rfcx25519(k, 9)) /\ ~(&p_25519 divides denominator)`,
  REPEAT GEN_TAC THEN REWRITE_TAC[GSYM (funpow 4 CONJUNCT2 TIMES_BASE); point_mod_p] THEN
  UNFOLD_TAC ["montgomery_fraction"] THEN STRIP_TAC THEN
  MATCH_MP_TAC(TAUT `p /\ (p ==> q) ==> p /\ q`) THEN CONJ_TAC THENL
   [ALL_TAC;
    ONCE_REWRITE_TAC[GSYM CONTRAPOS_THM] THEN REWRITE_TAC[] THEN DISCH_TAC THEN
    SUBGOAL_THEN `(numerator * i) rem &p_25519 = &0` SUBST1_TAC THENL
     [REWRITE_TAC[INT_REM_EQ_0; P_DIVIDES_PRODUCT] THEN ASM_MESON_TAC[is_inverse; CONG_ZERO];
      REWRITE_TAC[INT_OF_NUM_EQ; GSYM RFCX25519_BASE_NONZERO]]] THEN
  REWRITE_TAC[GSYM U_OF_BASE_MULTIPLE] THEN
  SUBGOAL_THEN `times_base (&(clamped k)) = (x rem &p_25519, y rem &p_25519)` SUBST1_TAC THENL
   [ASM_REWRITE_TAC[]; ALL_TAC] THEN
  REWRITE_TAC[MONTGOMERY_U; ring_div; INTEGER_MOD_RING; INT_REM_EQ] THEN
  W(fun (_, goal) ->
    let inverse = rand (rand (rator goal)) in
    SUBGOAL_THEN (subst [inverse, `j:int`] `(j:int == i * scale) (mod &p_25519)`) ASSUME_TAC) THENL
   [MATCH_MP_TAC INVERSE_IS_UNIQUE THEN
    MAP_EVERY EXISTS_TAC [`&1 - y rem &p_25519`; `&1 + -- &1 * y:int`] THEN
    REWRITE_TAC[RING_INV_IS_INVERSE] THEN CONJ_TAC THENL
     [MOD_P_TAC []; ASM_MESON_TAC[INVERSE_OF_FACTOR]];
    ASM_MOD_P_TAC]);;

(* A server makes its key and the shared secret with one inversion, of the product of the two
   denominators. If the ladder's is zero then the key is wrong, but the secret is zero too, and
   the code then returns an error and no key. *)
let X25519_RESPONSE = prove
 (`!k u r x y scale numerator denominator s i.
      let x_2 = EL 0 (s ladder_steps) and z_2 = EL 1 (s ladder_steps) in
      (r == &(clamped k)) (mod &scalar_order) /\ point_mod_p (x, y) = times_base r /\
      ~(&p_25519 divides scale) /\
      (numerator == EL 0 (montgomery_fraction [y]) * scale) (mod &p_25519) /\
      (denominator == EL 1 (montgomery_fraction [y]) * scale) (mod &p_25519) /\
      follows_ladder (clamped k) (&(u MOD 2 EXP 255)) s /\ is_inverse (denominator * z_2) i
      ==> (x_2 * i * denominator) rem &p_25519 = &(rfcx25519(k, u)) /\
          (~(rfcx25519(k, u) = 0) ==> (numerator * i * z_2) rem &p_25519 = &(rfcx25519(k, 9)))`,
  REPEAT GEN_TAC THEN CONV_TAC let_CONV THEN STRIP_TAC THEN
  MP_TAC(SPECL [`k:num`; `r:int`; `x:int`; `y:int`; `scale:int`; `numerator:int`; `denominator:int`]
               X25519_PUBLIC_KEY) THEN
  ASM_REWRITE_TAC[] THEN DISCH_TAC THEN
  SUBGOAL_THEN `~(&p_25519 divides denominator)` ASSUME_TAC THENL
   [FIRST_ASSUM(fun key -> MESON_TAC[key; RING_INV_IS_INVERSE]); ALL_TAC] THEN
  MATCH_MP_TAC(TAUT `p /\ (p ==> q) ==> p /\ q`) THEN CONJ_TAC THENL
   [MATCH_MP_TAC LADDER_IS_X25519 THEN ASM_REWRITE_TAC[] THEN MATCH_MP_TAC INVERSE_OF_FACTOR THEN
    EXISTS_TAC `denominator * EL 1 (s ladder_steps):int` THEN ASM_REWRITE_TAC[] THEN MOD_P_TAC [];
    ALL_TAC] THEN
  REWRITE_TAC[GSYM INT_OF_NUM_EQ] THEN DISCH_THEN(SUBST1_TAC o SYM) THEN
  REWRITE_TAC[INT_REM_EQ_0; P_DIVIDES_PRODUCT; DE_MORGAN_THM] THEN STRIP_TAC THEN
  FIRST_X_ASSUM(MP_TAC o SPEC `i * EL 1 (s ladder_steps):int`) THEN
  ANTS_TAC THENL [MATCH_MP_TAC INVERSE_OF_FACTOR; SIMP_TAC[]] THEN
  EXISTS_TAC `denominator * EL 1 (s ladder_steps):int` THEN ASM_REWRITE_TAC[INT_CONG_REFL] THEN
  UNDISCH_TAC `is_inverse (denominator * EL 1 (s ladder_steps)) i` THEN
  ASM_REWRITE_TAC[is_inverse; CONG_ZERO; P_DIVIDES_PRODUCT] THEN MESON_TAC[]);;

do_list (uncurry show)
 ["point_mod_p", point_mod_p; "is_sum", is_sum; "is_table", is_table; "signed_entry", signed_entry;
  "times_base", times_base; "FIXED_BASE_SUM", FIXED_BASE_SUM;
  "X25519_PUBLIC_KEY", X25519_PUBLIC_KEY; "X25519_RESPONSE", X25519_RESPONSE];;

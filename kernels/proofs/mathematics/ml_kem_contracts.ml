(* The contracts of ntt, inverse_ntt, prepare and dot are equivalent to closed forms.

   Each contract prints one polynomial for each output, and each is compared with its closed form.
   A coefficient of a transform depends only on an exponent modulo 256, so its value is looked up
   among theorems that were proved once. *)

let ML_KEM_CONGRUENT_ROWS = prove
 (`(met <=> accepted ==> bounded /\ !n. n < size ==> (out n == EL n rows) (mod q)) /\
   (!n. n < size ==> (EL n rows == f n) (mod q))
   ==> (met <=> accepted ==> bounded /\ !n. n < size ==> (out n:int == f n) (mod q))`,
  REWRITE_TAC[GSYM INT_REM_EQ] THEN STRIP_TAC THEN ASM_SIMP_TAC[]);;

(* Restates a contract, given that its rows are congruent to a closed form. *)
let ML_KEM_RESTATE contract rows =
  let restated = MATCH_MP ML_KEM_CONGRUENT_ROWS (CONJ (SPEC_ALL (statement contract)) rows) in
  GENL [`inp:num->int`; `out:num->int`] (REWRITE_RULE[LE_0] restated);;

(* The two transforms. *)

(* Both treat even and odd places alike and apart, with weights that depend only on the pairs. *)
let ml_kem_is_coefficient = new_definition
 `ml_kem_is_coefficient weight n m x <=>
    (&x:int == if m MOD 2 = n MOD 2 then weight (n DIV 2) (m DIV 2) else &0) (mod &3329)`;;

let ml_kem_is_row = new_definition
 `ml_kem_is_row weight (inp:num->int) n row <=>
    (row == isum (0..127) (\k. weight (n DIV 2) k * inp (2 * k + n MOD 2))) (mod &3329)`;;

let ML_KEM_ROW_FROM_COEFFICIENTS = prove
 (`ml_kem_table (ml_kem_is_coefficient weight n) 0 256 l
   ==> ml_kem_is_row weight inp n (linear_form inp l)`,
  DISCH_THEN(MP_TAC o MATCH_MP ML_KEM_TABLE_ENTRIES) THEN
  REWRITE_TAC[ml_kem_is_coefficient; ml_kem_is_row; GSYM ML_KEM_ISUM_OF_PARITY] THEN STRIP_TAC THEN
  ASM_REWRITE_TAC[statement "linear_form"; NUMSEG_LT] THEN CONV_TAC NUM_REDUCE_CONV THEN
  MATCH_MP_TAC ML_KEM_CONG_ISUM THEN REPEAT STRIP_TAC THEN BETA_TAC THEN
  MATCH_MP_TAC INT_CONG_RMUL THEN ASM_SIMP_TAC[ARITH_RULE `m <= 255 ==> m < 256`]);;

(* Proves that the rows of a contract have these weights, if `evaluate (i, k)` proves
   `weight i k rem &3329 = &x`. *)
let ML_KEM_ROWS_RULE contract weight evaluate =
  let lemmas = prove
   (`(~(m MOD 2 = n MOD 2) ==> ml_kem_is_coefficient weight n m 0) /\
     (m MOD 2 = n MOD 2 ==> n DIV 2 = i ==> m DIV 2 = k ==> weight i k rem &3329 = &x
      ==> ml_kem_is_coefficient weight n m x)`,
    SIMP_TAC[ml_kem_is_coefficient; INT_CONG_REFL] THEN MESON_TAC[INT_CONG_LREM; INT_CONG_REFL]) in
  let specialise = INST [weight, `weight:num->num->int`] in
  let apart, alike = CONJ_PAIR (specialise lemmas) in
  let from_coefficients = specialise ML_KEM_ROW_FROM_COEFFICIENTS in
  let [n_var; m_var; i_var; k_var; x_var; l_var] =
    [`n:num`; `m:num`; `i:num`; `k:num`; `x:num`; `l:num list`] in
  let computed pattern =
    ml_kem_memoise (fun n -> NUM_REDUCE_CONV (vsubst [ml_kem_numeral n, n_var] pattern)) in
  let half = computed `n DIV 2` and parity = computed `n MOD 2` in
  let differ = Array.of_list (map ARITH_RULE [`~(1 = 0)`; `~(0 = 1)`]) in
  let equals = REFL `(=):num->num->bool` and negation = REFL `(~)` in
  let check_coefficient n m x =
    let places = [ml_kem_numeral n, n_var; ml_kem_numeral m, m_var] in
    let proved =
      if m mod 2 = n mod 2 then
        let value = evaluate (n / 2, m / 2) in
        let pairs = [ml_kem_numeral (n / 2), i_var; ml_kem_numeral (m / 2), k_var] in
        ML_KEM_APPLY alike ((rand (rand (concl value)), x_var) :: places @ pairs)
         [TRANS (parity m) (SYM (parity n)); half n; half m; value]
      else
        let parities = MK_COMB (negation, MK_COMB (MK_COMB (equals, parity m), parity n)) in
        ML_KEM_APPLY apart places [EQ_MP (SYM parities) (Array.get differ (n mod 2))] in
    if rand (concl proved) = x then proved
    else failwith (Printf.sprintf "%s has a wrong coefficient %d in row %d" contract m n) in
  let check_row n row =
    let predicate = list_mk_comb (`ml_kem_is_coefficient`, [weight; ml_kem_numeral n]) in
    ML_KEM_APPLY from_coefficients [ml_kem_numeral n, n_var; rand row, l_var]
     [ML_KEM_TABLE_RULE predicate (check_coefficient n) (rand row)] in
  let predicate = list_mk_comb (`ml_kem_is_row`, [weight; `inp:num->int`]) in
  let table = ML_KEM_TABLE_RULE predicate check_row (ml_kem_printed_list contract) in
  CONV_RULE (BINDER_CONV (RAND_CONV (REWR_CONV ml_kem_is_row)))
   (CONJUNCT2 (MATCH_MP ML_KEM_TABLE_ENTRIES table));;

(* Proves `((2 * ml_kem_bitrev7 i + 1) * k) MOD 256 = s`. *)
let ml_kem_exponent =
  let odd = ml_kem_memoise (fun i ->
    (ONCE_DEPTH_CONV ML_KEM_BITREV7_CONV THENC NUM_REDUCE_CONV)
     (vsubst [ml_kem_numeral i, `i:num`] `2 * ml_kem_bitrev7 i + 1`)) in
  let times = `( * ):num->num->num` and modulo = `(MOD)` and period = `256` in
  let reduce = ml_kem_memoise (fun p -> NUM_MOD_CONV (mk_binop modulo (ml_kem_numeral p) period)) in
  ml_kem_memoise (fun (i, k) ->
    let product =
      CONV_RULE (RAND_CONV NUM_MULT_CONV) (AP_THM (AP_TERM times (odd i)) (ml_kem_numeral k)) in
    TRANS (AP_THM (AP_TERM modulo product) period)
          (reduce (dest_small_numeral (rand (concl product)))));;

(* Evaluates a weight with gamma_i^k in it, by a lemma that gives it in terms of the exponent s. *)
let ML_KEM_WEIGHT_RULE lemma =
  let i_var = `i:num` and k_var = `k:num` and s_var = `s:num` in
  let value = ml_kem_memoise (fun s ->
    (ONCE_DEPTH_CONV ML_KEM_POWER_CONV THENC INT_REDUCE_CONV)
     (vsubst [ml_kem_numeral s, s_var] (rand (rand (concl lemma))))) in
  ml_kem_memoise (fun (i, k) ->
    let exponent = ml_kem_exponent (i, k) in
    let s = rand (concl exponent) in
    let values = [ml_kem_numeral i, i_var; ml_kem_numeral k, k_var; s, s_var] in
    TRANS (ML_KEM_APPLY lemma values [exponent]) (value (dest_small_numeral s)));;

let ML_KEM_WEIGHTS = prove
 (`(((2 * ml_kem_bitrev7 i + 1) * k) MOD 256 = s
    ==> (\i k. ml_kem_gamma i pow k) i k rem &3329 = &17 pow s rem &3329) /\
   (((2 * ml_kem_bitrev7 i + 1) * k) MOD 256 = s
    ==> (\k i. &3303 * ml_kem_gamma i pow (255 * k)) k i rem &3329 =
        (&3303 rem &3329 * &17 pow (255 * s) rem &3329) rem &3329)`,
  CONJ_TAC THEN DISCH_THEN(SUBST1_TAC o SYM) THEN REWRITE_TAC[ml_kem_gamma; INT_POW_POW] THENL
   [MATCH_ACCEPT_TAC ML_KEM_POWER_PERIOD;
    GEN_REWRITE_TAC LAND_CONV [GSYM INT_MUL_REM] THEN ONCE_REWRITE_TAC[ML_KEM_POWER_PERIOD] THEN
    REWRITE_TAC[MOD_MULT_RMOD] THEN REWRITE_TAC[MULT_AC]]);;

let ML_KEM_NTT_CONTRACT = prove
 (`!inp out. ntt_contract inp out <=>
             ntt_accepts inp
             ==> (!n. n < 256 ==> -- &26632 <= out n /\ out n <= &26632) /\
                 (!n. n < 256 ==> (out n == ml_kem_ntt inp n) (mod &3329))`,
  let evaluate = ML_KEM_WEIGHT_RULE (CONJUNCT1 ML_KEM_WEIGHTS) in
  let rows = ML_KEM_ROWS_RULE "ntt_contract" `\i k. ml_kem_gamma i pow k` evaluate in
  REWRITE_TAC[ML_KEM_RESTATE "ntt_contract" rows; ml_kem_ntt]);;

let ML_KEM_INVERSE_NTT_CONTRACT = prove
 (`!inp out. inverse_ntt_contract inp out <=>
             inverse_ntt_accepts inp
             ==> (!n. n < 256 ==> -- &13316 <= out n /\ out n <= &13316) /\
                 (!n. n < 256 ==> (out n == ml_kem_inverse_ntt inp n) (mod &3329))`,
  let evaluate = ML_KEM_WEIGHT_RULE (CONJUNCT2 ML_KEM_WEIGHTS) in
  let rows = ML_KEM_ROWS_RULE "inverse_ntt_contract"
   `\k i. &3303 * ml_kem_gamma i pow (255 * k)` (fun (k, i) -> evaluate (i, k)) in
  REWRITE_TAC[ML_KEM_RESTATE "inverse_ntt_contract" rows; ml_kem_inverse_ntt]);;

(* The products of pairs. *)

let ML_KEM_CLOSED_CONTRACT contract row evaluate =
  let rows = ML_KEM_CLOSED_FORM_RULE row evaluate (ml_kem_printed_list contract) in
  let weaken = MESON[INT_CONG_REFL]
   `(!n:num. P n ==> f n = g n) ==> !n. P n ==> (f n:int == g n) (mod &3329)` in
  ML_KEM_RESTATE contract (MATCH_MP weaken rows);;

let ML_KEM_PREPARE_CONTRACT = ML_KEM_CLOSED_CONTRACT "prepare_contract"
 `\n. if n < 256 then
        if n MOD 2 = 0 then inp n else ml_kem_gamma (n DIV 2) rem &3329 * inp n
      else if n MOD 2 = 0 then inp (n - 255) else inp (n - 257)`
 (NUM_REDUCE_CONV THENC GEN_REWRITE_CONV ONCE_DEPTH_CONV [ml_kem_gamma] THENC
  ONCE_DEPTH_CONV ML_KEM_BITREV7_CONV THENC ONCE_DEPTH_CONV ML_KEM_POWER_CONV);;

let ML_KEM_DOT_CONTRACT = ML_KEM_CLOSED_CONTRACT "dot_contract"
 `\n. isum (0..2) (\w.
        inp (256 * w + 2 * n DIV 2) * inp (768 + 512 * w + 256 * n MOD 2 + 2 * n DIV 2) +
        inp (256 * w + 2 * n DIV 2 + 1) * inp (768 + 512 * w + 256 * n MOD 2 + 2 * n DIV 2 + 1))`
 (NUM_REDUCE_CONV THENC EXPAND_ISUM_CONV THENC NUM_REDUCE_CONV THENC
  GEN_REWRITE_CONV TOP_DEPTH_CONV [GSYM INT_ADD_ASSOC]);;

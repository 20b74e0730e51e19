(* Theorem 5, second part: the contracts of compression and decompression round as equations 4.7
   and 4.8 of FIPS 203 say.

   Each contract prints its function as a table. Every entry is compared with a quotient of natural
   numbers, and that quotient is the integer nearest to the real number in the standard. *)

(* The integer r is the nearest to x, and a half goes up. *)
let ml_kem_is_nearest = new_definition
 `ml_kem_is_nearest (r:int) (x:real) <=>
    real_of_int r - &1 / &2 <= x /\ x < real_of_int r + &1 / &2`;;

let ML_KEM_QUOTIENT_IS_NEAREST = prove
 (`!a b x. ~(b = 0) ==> ml_kem_is_nearest (&(((2 * a) * x + b) DIV (2 * b))) (&a / &b * &x)`,
  REPEAT STRIP_TAC THEN
  REWRITE_TAC[ml_kem_is_nearest; int_of_num_th; REAL_ARITH `a / b * x:real = (a * x) / b`] THEN
  ASM_SIMP_TAC[REAL_LE_RDIV_EQ; REAL_LT_LDIV_EQ; REAL_OF_NUM_LT; LE_1] THEN
  MP_TAC(SPECL [`(2 * a) * x + b`; `2 * b`] DIVISION) THEN ASM_REWRITE_TAC[MULT_EQ_0; ARITH_EQ] THEN
  REWRITE_TAC[GSYM REAL_OF_NUM_CLAUSES] THEN
  MP_TAC(SPEC `((2 * a) * x + b) MOD (2 * b)` REAL_POS) THEN REAL_ARITH_TAC);;

let ML_KEM_LOOK_UP = prove
 (`(accepted <=> !n. 0 <= n /\ n < 256 ==> &0:int <= inp n /\ inp n <= &top) /\
   (met <=> accepted ==> bounded /\ !n. n < 256 ==> out n = EL (num_of_int (inp n)) table) /\
   (!x. x < size ==> EL x table = formula x:int)
   ==> top < size
   ==> !n. accepted /\ met /\ n < 256 ==> ?x. inp n = &x /\ out n = formula x`,
  REWRITE_TAC[LE_0] THEN REPEAT STRIP_TAC THEN
  SUBGOAL_THEN `?x. inp (n:num) = &x:int /\ x <= top` STRIP_ASSUME_TAC THENL
   [ASM_MESON_TAC[INT_OF_NUM_EXISTS; INT_OF_NUM_LE];
    ASM_MESON_TAC[NUM_OF_INT_OF_NUM; LET_TRANS]]);;

(* Proves that each input of a routine is a natural number, and its output `formula` of that. *)
let ML_KEM_FORMULA_RULE routine formula =
  let [accepts; contract] = map (fun part -> routine ^ part) ["_accepts"; "_contract"] in
  let simplified = NUM_REDUCE_CONV formula in
  let entries =
    ML_KEM_CLOSED_FORM_RULE (rand (concl simplified)) NUM_REDUCE_CONV
     (ml_kem_printed_list contract) in
  let definitions = map (SPEC_ALL o statement) [accepts; contract] in
  let outputs = MATCH_MP ML_KEM_LOOK_UP (end_itlist CONJ (definitions @ [entries])) in
  MP outputs (EQT_ELIM (NUM_LT_CONV (lhand (concl outputs))));;

(* Equation 4.7. *)
let ml_kem_compresses = new_definition
 `ml_kem_compresses d (inp:num->int) (out:num->int) <=>
    !n. n < 256 ==> ?r. ml_kem_is_nearest r (&2 pow d / &3329 * real_of_int (inp n)) /\
                        out n = r rem &2 pow d`;;

(* Equation 4.8. *)
let ml_kem_decompresses = new_definition
 `ml_kem_decompresses d (inp:num->int) (out:num->int) <=>
    !n. n < 256 ==> ml_kem_is_nearest (out n) (&3329 / &2 pow d * real_of_int (inp n))`;;

(* Rewrites `inp n` and `out n` by the formula for this d, and computes the powers of two. *)
let ML_KEM_FORMULA_TAC routine formula d =
  let outputs =
    ML_KEM_FORMULA_RULE (routine ^ string_of_int d) (vsubst [ml_kem_numeral d, `d:num`] formula) in
  REWRITE_TAC[ml_kem_compresses; ml_kem_decompresses] THEN REPEAT STRIP_TAC THEN
  MP_TAC(SPEC `n:num` outputs) THEN ASM_REWRITE_TAC[] THEN
  DISCH_THEN(X_CHOOSE_THEN `x:num` STRIP_ASSUME_TAC) THEN
  ASM_REWRITE_TAC[int_of_num_th; REAL_OF_NUM_POW; INT_OF_NUM_POW] THEN CONV_TAC NUM_REDUCE_CONV;;

let ML_KEM_NEAREST_TAC a b =
  let nearest = SPECL [ml_kem_numeral a; ml_kem_numeral b; `x:num`] ML_KEM_QUOTIENT_IS_NEAREST in
  MP_TAC(CONV_RULE NUM_REDUCE_CONV nearest) THEN MESON_TAC[INT_OF_NUM_REM];;

let ML_KEM_COMPRESSION = prove
 (`(!inp out. compress_to_1_accepts inp /\ compress_to_1_contract inp out
              ==> ml_kem_compresses 1 inp out) /\
   (!inp out. compress_to_4_accepts inp /\ compress_to_4_contract inp out
              ==> ml_kem_compresses 4 inp out) /\
   (!inp out. compress_to_10_accepts inp /\ compress_to_10_contract inp out
              ==> ml_kem_compresses 10 inp out)`,
  let formula = `\x. &(((2 * 2 EXP d) * x + 3329) DIV (2 * 3329) MOD 2 EXP d):int` in
  let tactic d = ML_KEM_FORMULA_TAC "compress_to_" formula d THEN
                 ML_KEM_NEAREST_TAC (1 lsl d) 3329 in
  REPEAT CONJ_TAC THENL map tactic [1; 4; 10]);;

let ML_KEM_DECOMPRESSION = prove
 (`(!inp out. decompress_from_1_accepts inp /\ decompress_from_1_contract inp out
              ==> ml_kem_decompresses 1 inp out) /\
   (!inp out. decompress_from_4_accepts inp /\ decompress_from_4_contract inp out
              ==> ml_kem_decompresses 4 inp out) /\
   (!inp out. decompress_from_10_accepts inp /\ decompress_from_10_contract inp out
              ==> ml_kem_decompresses 10 inp out)`,
  let formula = `\x. &(((2 * 3329) * x + 2 EXP d) DIV (2 * 2 EXP d)):int` in
  let tactic d = ML_KEM_FORMULA_TAC "decompress_from_" formula d THEN
                 ML_KEM_NEAREST_TAC 3329 (1 lsl d) in
  REPEAT CONJ_TAC THENL map tactic [1; 4; 10]);;

show "ml_kem_is_nearest" ml_kem_is_nearest;;
show "ml_kem_compresses" ml_kem_compresses;;
show "ml_kem_decompresses" ml_kem_decompresses;;
show "ML_KEM_COMPRESSION" ML_KEM_COMPRESSION;;
show "ML_KEM_DECOMPRESSION" ML_KEM_DECOMPRESSION;;

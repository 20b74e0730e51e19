(* Theorem 6, first part: divsteps keep f odd and keep gcd(f, g), and they come in excursions.

   A divstep adds or subtracts f to make g even, may swap the two, and halves. Halving loses no
   common divisor, because f is odd. From zeta = -1 and g = 2^k times an odd number, k steps halve
   g, one swaps, and k more bring zeta back to -1. Those 2 k + 1 steps are an excursion, and they
   map (f, g) linearly. *)

prioritize_int();;

(* Evaluates `EL` at a numeral, as far as the list is written out. *)
let LIST_ENTRY_CONV =
  let first, later = (CONJ_PAIR o prove)
   (`EL 0 (CONS (h:A) t) = h /\ EL (SUC n) (CONS (h:A) t) = EL n t`, REWRITE_TAC[EL; HD; TL]) in
  let rec entry tm =
    (REWR_CONV first ORELSEC (LAND_CONV num_CONV THENC REWR_CONV later THENC TRY_CONV entry)) tm in
  entry;;

(* The printed cases give twice the new f and g. A positive delta is a negative zeta. *)
let divstep = new_definition
 `divstep (zeta:int,f:int,g:int) =
    let doubled =
      if zeta < &0 then
        if &2 divides g then divstep_positive_even [zeta; f; g]
        else divstep_positive_odd [zeta; f; g]
      else
        if &2 divides g then divstep_negative_even [zeta; f; g]
        else divstep_negative_odd [zeta; f; g] in
    EL 0 doubled, EL 1 doubled div &2, EL 2 doubled div &2`;;
show "divstep" divstep;;

let DIVSTEP_HALVES, DIVSTEP_SWAPS, DIVSTEP_ADDS =
  let cases = map statement
    ["divstep_positive_even"; "divstep_positive_odd";
     "divstep_negative_even"; "divstep_negative_odd"] in
  let half = prove
   (`!x h:int. x = &2 * h ==> x div &2 = h`, SIMP_TAC[INT_DIV_MUL; INT_OF_NUM_EQ; ARITH_EQ]) in
  let tactic =
    REPEAT STRIP_TAC THEN REWRITE_TAC[divstep; INTEGER_RULE `&2 divides &2 * (h:int)`] THEN
    ASM_CASES_TAC `zeta:int < &0` THEN ASM_REWRITE_TAC(LET_DEF :: LET_END_DEF :: cases) THEN
    CONV_TAC (DEPTH_CONV LIST_ENTRY_CONV) THEN REWRITE_TAC[PAIR_EQ] THEN
    REPEAT CONJ_TAC THEN TRY (MATCH_MP_TAC half) THEN ASM_INT_ARITH_TAC in
  prove(`!zeta f h. divstep (zeta,f,&2 * h) = zeta - &1,f,h`, tactic),
  prove(`!zeta f g h. zeta < &0 /\ ~(&2 divides g) /\ g - f = &2 * h
                      ==> divstep (zeta,f,g) = -- &2 - zeta,g,h`, tactic),
  prove(`!zeta f g h. &0 <= zeta /\ ~(&2 divides g) /\ g + f = &2 * h
                      ==> divstep (zeta,f,g) = zeta - &1,f,h`, tactic);;

let DIVSTEP_ODD_FORM = prove
 (`!f:int. ~(&2 divides f) <=> ?a. f = &2 * a + &1`,
  GEN_TAC THEN EQ_TAC THENL
   [REWRITE_TAC[GSYM INT_REM_EQ_0] THEN DISCH_TAC THEN EXISTS_TAC `f div &2` THEN
    MP_TAC (SPECL [`f:int`; `&2:int`] INT_DIVISION) THEN ASM_INT_ARITH_TAC;
    STRIP_TAC THEN ASM_REWRITE_TAC[INTEGER_RULE `d divides d * a + b <=> d divides (b:int)`] THEN
    REWRITE_TAC[GSYM INT_REM_EQ_0] THEN CONV_TAC INT_REDUCE_CONV]);;

let DIVSTEP_ODD_PAIR = prove
 (`!f g:int. ~(&2 divides f) /\ ~(&2 divides g)
             ==> (?h. g - f = &2 * h) /\ (?h. g + f = &2 * h)`,
  REWRITE_TAC[DIVSTEP_ODD_FORM] THEN REPEAT GEN_TAC THEN
  DISCH_THEN (CONJUNCTS_THEN2 (X_CHOOSE_TAC `a:int`) (X_CHOOSE_TAC `b:int`)) THEN
  CONJ_TAC THENL [EXISTS_TAC `b - a:int`; EXISTS_TAC `a + b + &1:int`] THEN ASM_INT_ARITH_TAC);;

(* A step that does not swap adds f to g once or not at all. *)
let DIVSTEP_WITHOUT_SWAP = prove
 (`!zeta f g. ~(&2 divides f) /\ (&0 <= zeta \/ &2 divides g)
              ==> ?b h. divstep (zeta,f,g) = zeta - &1,f,h /\
                        (b = &0 \/ b = &1) /\ g + b * f = &2 * h`,
  REPEAT GEN_TAC THEN ASM_CASES_TAC `&2 divides (g:int)` THEN ASM_REWRITE_TAC[] THEN
  STRIP_TAC THENL
   [EXISTS_TAC `&0:int` THEN REWRITE_TAC[INT_MUL_LZERO; INT_ADD_RID] THEN
    ASM_MESON_TAC[int_divides; DIVSTEP_HALVES];
    EXISTS_TAC `&1:int` THEN REWRITE_TAC[INT_MUL_LID] THEN
    ASM_MESON_TAC[DIVSTEP_ODD_PAIR; DIVSTEP_ADDS]]);;

let DIVSTEP_KEEPS_GCD = prove
 (`!zeta f g. ~(&2 divides f)
              ==> ?zeta' f' g'. divstep (zeta,f,g) = zeta',f',g' /\
                                ~(&2 divides f') /\ gcd(f',g') = gcd(f,g)`,
  let same_gcd = prove
   (`!f g b h:int. ~(&2 divides f) /\ g + b * f = &2 * h ==> gcd(f,h) = gcd(f,g)`,
    REWRITE_TAC[DIVSTEP_ODD_FORM] THEN REPEAT STRIP_TAC THEN MATCH_MP_TAC INT_GCD_EQ THEN
    REPEAT (POP_ASSUM MP_TAC) THEN SPEC_TAC (`&2:int`, `two:int`) THEN INTEGER_TAC) in
  REPEAT STRIP_TAC THEN ASM_CASES_TAC `&0:int <= zeta \/ &2 divides (g:int)` THENL
   [MP_TAC (SPEC_ALL DIVSTEP_WITHOUT_SWAP) THEN ASM_REWRITE_TAC[] THEN
    REWRITE_TAC[LEFT_IMP_EXISTS_THM] THEN MAP_EVERY X_GEN_TAC [`b:int`; `h:int`] THEN
    DISCH_TAC THEN MAP_EVERY EXISTS_TAC [`zeta - &1:int`; `f:int`; `h:int`] THEN
    ASM_REWRITE_TAC[] THEN MATCH_MP_TAC same_gcd THEN EXISTS_TAC `b:int` THEN ASM_REWRITE_TAC[];
    POP_ASSUM (STRIP_ASSUME_TAC o REWRITE_RULE[DE_MORGAN_THM; INT_NOT_LE]) THEN
    MP_TAC (SPEC_ALL DIVSTEP_ODD_PAIR) THEN ASM_REWRITE_TAC[] THEN
    DISCH_THEN (X_CHOOSE_TAC `h:int` o CONJUNCT1) THEN
    MAP_EVERY EXISTS_TAC [`-- &2 - zeta:int`; `g:int`; `h:int`] THEN
    ASM_SIMP_TAC[DIVSTEP_SWAPS] THEN TRANS_TAC EQ_TRANS `gcd(g,--f):int` THEN CONJ_TAC THENL
     [MATCH_MP_TAC same_gcd THEN EXISTS_TAC `&1:int` THEN ASM_REWRITE_TAC[] THEN ASM_INT_ARITH_TAC;
      MATCH_MP_TAC INT_GCD_EQ THEN INTEGER_TAC]]);;

let DIVSTEPS_KEEP_GCD = prove
 (`!n zeta f g zeta' f' g'.
     ~(&2 divides f) /\ ITER n divstep (zeta,f,g) = zeta',f',g'
     ==> ~(&2 divides f') /\ gcd(f',g') = gcd(f,g)`,
  INDUCT_TAC THEN REPEAT GEN_TAC THEN REWRITE_TAC[ITER_ALT] THENL
   [REWRITE_TAC[PAIR_EQ] THEN MESON_TAC[];
    MP_TAC (SPEC_ALL DIVSTEP_KEEPS_GCD) THEN ASM_METIS_TAC[]]);;
show "DIVSTEPS_KEEP_GCD" DIVSTEPS_KEEP_GCD;;

let DIVSTEPS_HALVE = prove
 (`!k zeta f h. ITER k divstep (zeta,f,&2 pow k * h) = zeta - &k,f,h`,
  INDUCT_TAC THEN
  ASM_REWRITE_TAC[ITER_ALT; INT_POW; GSYM INT_MUL_ASSOC; DIVSTEP_HALVES; PAIR_EQ] THEN
  REWRITE_TAC[GSYM INT_OF_NUM_SUC] THEN INT_ARITH_TAC);;

let DIVSTEPS_KEEP_ZERO = prove
 (`!k zeta f. ITER k divstep (zeta,f,&0) = zeta - &k,f,&0`,
  MESON_TAC[DIVSTEPS_HALVE; INT_MUL_RZERO]);;

let DIVSTEPS_RETURN = prove
 (`!f. ~(&2 divides f)
       ==> !k g. ?m h. ITER k divstep (&k - &1,f,g) = -- &1,f,h /\
                       &0 <= m /\ m < &2 pow k /\ g + m * f = &2 pow k * h`,
  GEN_TAC THEN DISCH_TAC THEN INDUCT_TAC THEN GEN_TAC THEN REWRITE_TAC[ITER_ALT; INT_POW] THENL
   [MAP_EVERY EXISTS_TAC [`&0:int`; `g:int`] THEN REWRITE_TAC[PAIR_EQ] THEN INT_ARITH_TAC;
    REWRITE_TAC[GSYM INT_OF_NUM_SUC; INT_ARITH `(k + &1) - &1:int = k`] THEN
    MP_TAC (SPECL [`&k:int`; `f:int`; `g:int`] DIVSTEP_WITHOUT_SWAP) THEN
    ASM_REWRITE_TAC[INT_POS; LEFT_IMP_EXISTS_THM] THEN
    MAP_EVERY X_GEN_TAC [`b:int`; `next:int`] THEN
    DISCH_THEN (CONJUNCTS_THEN2 SUBST1_TAC ASSUME_TAC) THEN
    FIRST_X_ASSUM (STRIP_ASSUME_TAC o SPEC `next:int`) THEN
    MAP_EVERY EXISTS_TAC [`b + &2 * m:int`; `h:int`] THEN ASM_REWRITE_TAC[] THEN
    ASM_INT_ARITH_TAC]);;

let DIVSTEP_ODD_PART = prove
 (`!g:int. ~(g = &0) ==> ?k h. ~(&2 divides h) /\ g = &2 pow k * h`,
  let natural = prove
   (`!n. ~(n = 0) ==> ?k h:int. ~(&2 divides h) /\ &n = &2 pow k * h`,
    REWRITE_TAC[GSYM EVEN_ODD_DECOMPOSITION] THEN REPEAT STRIP_TAC THEN
    MAP_EVERY EXISTS_TAC [`k:num`; `&m:int`] THEN
    ASM_REWRITE_TAC[GSYM num_divides; DIVIDES_2; NOT_EVEN; INT_OF_NUM_POW; INT_OF_NUM_MUL]) in
  REWRITE_TAC[FORALL_INT_CASES; INT_NEG_EQ_0; INT_OF_NUM_EQ; natural] THEN
  GEN_TAC THEN DISCH_THEN (STRIP_ASSUME_TAC o MATCH_MP natural) THEN
  MAP_EVERY EXISTS_TAC [`k:num`; `--h:int`] THEN ASM_REWRITE_TAC[INT_MUL_RNEG; INT_DIVIDES_RNEG]);;

let DIVSTEPS_EXCURSION = prove
 (`!f g. ~(&2 divides f) /\ ~(g = &0)
         ==> ?k m f' g'. ITER (2 * k + 1) divstep (-- &1,f,g) = -- &1,f',g' /\
                         ~(&2 divides f') /\ &0 <= m /\ m + &1 <= &2 pow k /\
                         g = &2 pow k * f' /\ f = (&2 * m + &1) * f' - &2 * &2 pow k * g'`,
  REPEAT STRIP_TAC THEN
  FIRST_X_ASSUM (X_CHOOSE_THEN `k:num` (X_CHOOSE_THEN `f':int` STRIP_ASSUME_TAC) o
                 MATCH_MP DIVSTEP_ODD_PART) THEN
  MP_TAC (SPECL [`f:int`; `f':int`] DIVSTEP_ODD_PAIR) THEN ASM_REWRITE_TAC[] THEN
  DISCH_THEN (X_CHOOSE_TAC `swapped:int` o CONJUNCT1) THEN
  MP_TAC (SPEC `f':int` DIVSTEPS_RETURN) THEN ASM_REWRITE_TAC[] THEN
  DISCH_THEN (STRIP_ASSUME_TAC o SPECL [`k:num`; `swapped:int`]) THEN
  MAP_EVERY EXISTS_TAC [`k:num`; `m:int`; `f':int`; `h:int`] THEN
  REWRITE_TAC[ARITH_RULE `2 * k + 1 = k + SUC k`] THEN
  REWRITE_TAC[GSYM ITER_ADD; ITER; DIVSTEPS_HALVE] THEN
  MP_TAC (SPECL [`-- &1 - &k:int`; `f:int`; `f':int`; `swapped:int`] DIVSTEP_SWAPS) THEN
  ASM_SIMP_TAC[INT_ARITH `-- &1 - &k:int < &0 /\ -- &2 - (-- &1 - &k):int = &k - &1`] THEN
  ASM_INT_ARITH_TAC);;

(* Theorem 6, second part: the printed hull shows that the divsteps of an inversion reach g = 0.

   Let H be the hull and s its rate of shrinking. An excursion of 2 k + 1 steps takes (f, g) to
   (g, t g - f / 2) / 2^k, where t is at least 1 / 2^(k + 1) away from both 0 and 1. So it maps H
   into s^(2 k + 1) H if the shear (g, t g - f / 2) maps H into s (2 s^2)^k H. The shear is linear
   in t, so the extreme t are enough. The factor grows with k, so from some k on it serves for
   t = 0 and t = 1, and hence for all longer excursions. Each of the finitely many inequalities
   left is a non-negative combination of two edges, which OCaml finds and HOL checks.

   An excursion needs 2^k <= |g|. Once the hull is small enough, that leaves no room for one that
   would outlast the steps that remain. *)

prioritize_real();;

let hull_coordinate = new_definition
 `hull_coordinate n = real_of_int (EL (n MOD LENGTH hull_corners) hull_corners)`;;

(* The inner side of the edge (a, b, limit) is where a f + b g <= limit. *)
let hull_edge = new_definition
 `hull_edge i =
    let f0 = hull_coordinate (2 * i) and g0 = hull_coordinate (2 * i + 1)
    and f1 = hull_coordinate (2 * i + 2) and g1 = hull_coordinate (2 * i + 3) in
    g1 - g0, f0 - f1, f0 * g1 - f1 * g0`;;

let hull_edges = new_definition
 `hull_edges = list_of_seq hull_edge (LENGTH hull_corners DIV 2)`;;

let hull_rate = new_definition
 `hull_rate = real_of_int (EL 0 hull_shrink) / real_of_int (EL 1 hull_shrink)`;;

(* The point lies in c times the polygon of the printed corners. *)
let in_hull = new_definition
 `in_hull c f g <=>
    &0 <= c /\ !a b limit. MEM (a,b,limit) hull_edges ==> a * f + b * g <= c * limit`;;

let hull_bound = new_definition
 `hull_bound a b limit <=> !c f g. in_hull c f g ==> a * f + b * g <= c * limit`;;

let hull_shears_into = new_definition
 `hull_shears_into t factor <=>
    !c f g. in_hull c f g ==> in_hull (factor * c) g (t * g - f / &2)`;;

(* The numbers of the hull. *)

let HULL_RATE =
  CONV_RULE (RAND_CONV
   (REWRITE_CONV[statement "hull_shrink"] THENC DEPTH_CONV LIST_ENTRY_CONV THENC
    REWRITE_CONV[int_of_num_th] THENC REAL_RAT_REDUCE_CONV)) hull_rate;;

let HULL_RATE_RANGE = prove
 (`&0 < hull_rate /\ hull_rate <= &1 /\ &1 <= &2 * hull_rate pow 2`,
  REWRITE_TAC[HULL_RATE] THEN CONV_TAC REAL_RAT_REDUCE_CONV);;

let HULL_EDGES =
  let corners = statement "hull_corners" in
  let length = (REWRITE_CONV[corners; LENGTH] THENC NUM_REDUCE_CONV) `LENGTH hull_corners` in
  CONV_RULE (RAND_CONV
   (REWRITE_CONV[length] THENC NUM_REDUCE_CONV THENC
    RAND_CONV (TOP_DEPTH_CONV num_CONV) THENC REWRITE_CONV[list_of_seq; APPEND] THENC
    REWRITE_CONV[hull_edge; hull_coordinate; length] THENC NUM_REDUCE_CONV THENC
    ONCE_DEPTH_CONV (RAND_CONV (REWR_CONV corners) THENC LIST_ENTRY_CONV) THENC
    REWRITE_CONV[int_neg_th; int_of_num_th] THENC ONCE_DEPTH_CONV let_CONV THENC
    REAL_RAT_REDUCE_CONV)) hull_edges;;

(* Turns a claim about every edge into a conjunction. *)
let HULL_EACH_EDGE_CONV =
  let as_all = prove
   (`(!a b limit. MEM (a,b,limit) hull_edges ==> P a b limit) <=>
     ALL (\edge. P (FST edge) (FST (SND edge)) (SND (SND edge))) hull_edges`,
    REWRITE_TAC[GSYM ALL_MEM; FORALL_PAIR_THM]) in
  REWR_CONV as_all THENC RAND_CONV (K HULL_EDGES) THENC REWRITE_CONV[ALL];;

let HULL_EDGES_BOUND = prove
 (`!a b limit. MEM (a,b,limit) hull_edges ==> hull_bound a b limit`,
  SIMP_TAC[hull_bound; in_hull]);;

(* The certificates. The weights u and v come from Cramer's rule. *)

let HULL_COMBINE_BOUNDS = prove
 (`hull_bound a0 b0 limit0 /\ hull_bound a1 b1 limit1 /\ a0 * b1 - a1 * b0 = d /\ &0 < d
   ==> !a b limit u v.
         a * b1 - a1 * b = u /\ a0 * b - a * b0 = v /\
         &0 <= u /\ &0 <= v /\ u * limit0 + v * limit1 <= d * limit
         ==> hull_bound a b limit`,
  REWRITE_TAC[hull_bound] THEN REPEAT STRIP_TAC THEN
  MATCH_MP_TAC REAL_LE_LCANCEL_IMP THEN EXISTS_TAC `d:real` THEN ASM_REWRITE_TAC[] THEN
  SUBGOAL_THEN
   `u * (a0 * f + b0 * g) <= u * c * limit0 /\ v * (a1 * f + b1 * g) <= v * c * limit1 /\
    c * (u * limit0 + v * limit1) <= c * d * limit` MP_TAC THENL
   [REPEAT CONJ_TAC THEN MATCH_MP_TAC REAL_LE_LMUL THEN ASM_SIMP_TAC[] THEN
    ASM_MESON_TAC[in_hull];
    MAP_EVERY EXPAND_TAC ["u"; "v"; "d"] THEN REAL_ARITH_TAC]);;

(* Proves `hull_bound a b limit` for numbers, from the two edges at the corner that is farthest in
   the direction (a, b). *)
let HULL_BOUND_TAC =
  let normal bound = let [a; b; _] = snd (strip_comb bound) in rat_of_term a, rat_of_term b in
  let cross (a0, b0) (a1, b1) = a0 */ b1 -/ a1 */ b0 in
  let discharge rule =
    MP rule (EQT_ELIM ((REAL_RAT_REDUCE_CONV THENC REWRITE_CONV[]) (lhand (concl rule)))) in
  let corner before after =
    let first, second = normal (concl before), normal (concl after) in
    let rule = funpow 2 (ONCE_REWRITE_RULE[IMP_CONJ]) HULL_COMBINE_BOUNDS in
    let rule = INST [term_of_rat (cross first second), `d:real`] rule in
    first, second, discharge (MATCH_MP (MATCH_MP rule before) after) in
  let edges = CONJUNCTS (CONV_RULE HULL_EACH_EDGE_CONV HULL_EDGES_BOUND) in
  let corners = map2 corner edges (tl edges @ [hd edges]) in
  fun (_, bound as goal) ->
    let weights (first, second, _) = [cross (normal bound) second; cross first (normal bound)] in
    let (_, _, rule as farthest) = find (forall ((<=/) num_0) o weights) corners in
    let arguments = snd (strip_comb bound) @ map term_of_rat (weights farthest) in
    ACCEPT_TAC (discharge (SPECL arguments rule)) goal;;

let HULL_SHEARS_BY_EDGES = prove
 (`!t factor.
     &0 <= factor /\
     (!a b limit. MEM (a,b,limit) hull_edges
                  ==> hull_bound (--b / &2) (a + b * t) (factor * limit))
     ==> hull_shears_into t factor`,
  REWRITE_TAC[hull_shears_into; hull_bound] THEN REPEAT STRIP_TAC THEN REWRITE_TAC[in_hull] THEN
  CONJ_TAC THENL [ASM_MESON_TAC[in_hull; REAL_LE_MUL]; REPEAT STRIP_TAC] THEN
  SUBGOAL_THEN `--b / &2 * f + (a + b * t) * g <= c * factor * limit` MP_TAC THENL
   [ASM_SIMP_TAC[]; REAL_ARITH_TAC]);;

let HULL_SHEARS_TAC =
  REWRITE_TAC[HULL_RATE] THEN CONV_TAC REAL_RAT_REDUCE_CONV THEN
  MATCH_MP_TAC HULL_SHEARS_BY_EDGES THEN CONV_TAC (RAND_CONV HULL_EACH_EDGE_CONV) THEN
  CONV_TAC REAL_RAT_REDUCE_CONV THEN REPEAT CONJ_TAC THEN HULL_BOUND_TAC;;

(* Every excursion shrinks the hull. *)

let IN_HULL_SCALED = prove
 (`!w c f g. &0 < w ==> (in_hull (w * c) (w * f) (w * g) <=> in_hull c f g)`,
  REWRITE_TAC[in_hull; GSYM REAL_MUL_ASSOC;
              REAL_ARITH `a * w * f + b * w * g = w * (a * f + b * g)`] THEN
  SIMP_TAC[REAL_LE_LMUL_EQ; REAL_LE_MUL_EQ]);;

let IN_HULL_LARGER = prove
 (`!c c' f g. in_hull c f g /\ c <= c' ==> in_hull c' f g`,
  let around_origin = prove
   (`!a b limit. MEM (a,b,limit) hull_edges ==> &0 <= limit`,
    CONV_TAC HULL_EACH_EDGE_CONV THEN REWRITE_TAC[REAL_POS]) in
  REWRITE_TAC[in_hull] THEN REPEAT STRIP_TAC THENL [ASM_REAL_ARITH_TAC; ALL_TAC] THEN
  TRANS_TAC REAL_LE_TRANS `c * limit` THEN ASM_SIMP_TAC[] THEN
  MATCH_MP_TAC REAL_LE_RMUL THEN ASM_MESON_TAC[around_origin]);;

let HULL_SHEARS_BETWEEN = prove
 (`!low high t factor.
     hull_shears_into low factor /\ hull_shears_into high factor /\ low <= t /\ t <= high
     ==> hull_shears_into t factor`,
  let linear = prove
   (`low <= t /\ t <= high ==> t * x <= low * x \/ t * x <= high * x`,
    MP_TAC (SPECL [`t - low`; `--x`] REAL_LE_MUL) THEN
    MP_TAC (SPECL [`high - t`; `x:real`] REAL_LE_MUL) THEN REAL_ARITH_TAC) in
  REWRITE_TAC[hull_shears_into] THEN REPEAT STRIP_TAC THEN
  REPEAT (FIRST_X_ASSUM (MP_TAC o SPECL [`c:real`; `f:real`; `g:real`])) THEN
  ASM_REWRITE_TAC[] THEN REWRITE_TAC[in_hull] THEN REPEAT STRIP_TAC THEN ASM_REWRITE_TAC[] THEN
  REPEAT (FIRST_X_ASSUM (MP_TAC o SPECL [`a:real`; `b:real`; `limit:real`])) THEN
  MP_TAC (INST [`b * g`, `x:real`] linear) THEN ASM_REWRITE_TAC[] THEN REAL_ARITH_TAC);;

(* With the printed hull, k = 4 is the first whose factor serves for every t from 0 to 1. *)
let HULL_SHORT_EXCURSIONS = prove
 (`!k. k < 4
       ==> hull_shears_into (inv (&2 * &2 pow k)) (hull_rate * (&2 * hull_rate pow 2) pow k) /\
           hull_shears_into (&1 - inv (&2 * &2 pow k)) (hull_rate * (&2 * hull_rate pow 2) pow k)`,
  CONV_TAC EXPAND_CASES_CONV THEN REPEAT CONJ_TAC THEN HULL_SHEARS_TAC);;

let HULL_LONG_EXCURSIONS = prove
 (`!k. 4 <= k
       ==> hull_shears_into (&0) (hull_rate * (&2 * hull_rate pow 2) pow k) /\
           hull_shears_into (&1) (hull_rate * (&2 * hull_rate pow 2) pow k)`,
  let larger = prove
   (`!t factor factor'.
       hull_shears_into t factor /\ factor <= factor' ==> hull_shears_into t factor'`,
    REWRITE_TAC[hull_shears_into] THEN REPEAT STRIP_TAC THEN MATCH_MP_TAC IN_HULL_LARGER THEN
    EXISTS_TAC `factor * c` THEN ASM_SIMP_TAC[] THEN MATCH_MP_TAC REAL_LE_RMUL THEN
    ASM_MESON_TAC[in_hull]) in
  REPEAT STRIP_TAC THEN MATCH_MP_TAC larger THEN
  EXISTS_TAC `hull_rate * (&2 * hull_rate pow 2) pow 4` THEN
  ASM_SIMP_TAC[REAL_LE_LMUL_EQ; REAL_POW_MONO; HULL_RATE_RANGE] THEN HULL_SHEARS_TAC);;

let HULL_SHEARS = prove
 (`!k t. inv (&2 * &2 pow k) <= t /\ t <= &1 - inv (&2 * &2 pow k)
         ==> hull_shears_into t (hull_rate * (&2 * hull_rate pow 2) pow k)`,
  REPEAT STRIP_TAC THEN MATCH_MP_TAC HULL_SHEARS_BETWEEN THEN
  DISJ_CASES_TAC (SPECL [`k:num`; `4`] LTE_CASES) THENL
   [MAP_EVERY EXISTS_TAC [`inv (&2 * &2 pow k)`; `&1 - inv (&2 * &2 pow k)`] THEN
    ASM_SIMP_TAC[HULL_SHORT_EXCURSIONS];
    MAP_EVERY EXISTS_TAC [`&0`; `&1`] THEN ASM_SIMP_TAC[HULL_LONG_EXCURSIONS] THEN
    SUBGOAL_THEN `&0 <= inv (&2 * &2 pow k)` MP_TAC THENL
     [SIMP_TAC[REAL_LE_INV_EQ; REAL_LE_MUL; REAL_POW_LE; REAL_POS]; ASM_REAL_ARITH_TAC]]);;

let HULL_SHRINKS = prove
 (`!k m c f' g'.
     &0 <= m /\ m + &1 <= &2 pow k /\
     in_hull c ((&2 * m + &1) * f' - &2 * &2 pow k * g') (&2 pow k * f')
     ==> in_hull (hull_rate pow (2 * k + 1) * c) f' g'`,
  REPEAT STRIP_TAC THEN ASSUME_TAC (SPEC `k:num` REAL_LT_POW2) THEN
  MP_TAC (SPECL [`k:num`; `(&2 * m + &1) / (&2 * &2 pow k)`] HULL_SHEARS) THEN ANTS_TAC THENL
   [REWRITE_TAC[REAL_ARITH `x / y <= &1 - inv y <=> (x + &1) / y <= &1`] THEN
    ASM_SIMP_TAC[REAL_LE_LDIV_EQ; REAL_LE_RDIV_EQ; REAL_MUL_LINV; REAL_LT_IMP_NZ;
                 REAL_ARITH `&0 < x ==> &0 < &2 * x`] THEN ASM_REAL_ARITH_TAC;
    REWRITE_TAC[hull_shears_into] THEN DISCH_THEN (fun shears -> FIRST_X_ASSUM
     (MP_TAC o MATCH_MP shears)) THEN
    FIRST_ASSUM (fun positive -> GEN_REWRITE_TAC RAND_CONV
     [GSYM (MATCH_MP IN_HULL_SCALED positive)]) THEN
    MATCH_MP_TAC EQ_IMP THEN MK_COMB_TAC THENL
     [AP_THM_TAC THEN AP_TERM_TAC THEN
      REWRITE_TAC[REAL_POW_ADD; REAL_POW_MUL; REAL_POW_POW] THEN REAL_ARITH_TAC;
      POP_ASSUM MP_TAC THEN CONV_TAC REAL_FIELD]]);;

(* The number of steps. *)

let HULL_LEAVES_NO_ROOM = prove
 (`!n k size. n <= 2 * k /\ &2 pow k <= size ==> &1 <= hull_rate pow n * size`,
  REPEAT STRIP_TAC THEN TRANS_TAC REAL_LE_TRANS `(&2 * hull_rate pow 2) pow k` THEN
  SIMP_TAC[REAL_POW_LE_1; HULL_RATE_RANGE] THEN REWRITE_TAC[REAL_POW_MUL; REAL_POW_POW] THEN
  GEN_REWRITE_TAC LAND_CONV [REAL_MUL_SYM] THEN MATCH_MP_TAC REAL_LE_MUL2 THEN
  ASM_SIMP_TAC[REAL_POW_MONO_INV; REAL_POW_LE; REAL_POS; REAL_LT_IMP_LE; HULL_RATE_RANGE]);;

let HULL_BOUNDS_DIVSTEPS = prove
 (`!height. hull_bound (&0) (&1) height /\ hull_bound (&0) (-- &1) height
     ==> !n c f g. ~(&2 divides f) /\ in_hull c (real_of_int f) (real_of_int g) /\
                   hull_rate pow n * c * height < &1
                   ==> SND (SND (ITER n divstep (-- &1,f,g))) = &0`,
  GEN_TAC THEN REWRITE_TAC[hull_bound] THEN STRIP_TAC THEN
  MATCH_MP_TAC num_WF THEN REPEAT STRIP_TAC THEN
  ASM_CASES_TAC `g:int = &0` THENL [ASM_REWRITE_TAC[DIVSTEPS_KEEP_ZERO]; ALL_TAC] THEN
  MP_TAC (SPEC_ALL DIVSTEPS_EXCURSION) THEN ANTS_TAC THENL [ASM_REWRITE_TAC[]; ALL_TAC] THEN
  REWRITE_TAC[LEFT_IMP_EXISTS_THM] THEN REPEAT GEN_TAC THEN
  REPLICATE_TAC 2 (DISCH_THEN (CONJUNCTS_THEN2 ASSUME_TAC MP_TAC)) THEN
  GEN_REWRITE_TAC (LAND_CONV o TOP_DEPTH_CONV)
   [int_eq; int_le; int_add_th; int_sub_th; int_mul_th; int_pow_th; int_of_num_th] THEN
  STRIP_TAC THEN ASM_CASES_TAC `2 * k + 1 <= n` THENL
   [SUBGOAL_THEN `?rest. n:num = rest + 2 * k + 1` (CHOOSE_THEN SUBST_ALL_TAC) THENL
     [ASM_MESON_TAC[LE_EXISTS; ADD_SYM]; ONCE_REWRITE_TAC[GSYM ITER_ADD]] THEN
    FIRST_X_ASSUM (MP_TAC o SPEC `rest:num`) THEN
    ASM_REWRITE_TAC[ARITH_RULE `rest < rest + 2 * k + 1`] THEN DISCH_THEN MATCH_MP_TAC THEN
    EXISTS_TAC `hull_rate pow (2 * k + 1) * c` THEN ASM_REWRITE_TAC[] THEN CONJ_TAC THENL
     [MATCH_MP_TAC HULL_SHRINKS THEN EXISTS_TAC `real_of_int m` THEN ASM_METIS_TAC[];
      FIRST_X_ASSUM (MATCH_MP_TAC o MATCH_MP (REAL_ARITH `x < &1 ==> y = x ==> y < &1`)) THEN
      REWRITE_TAC[REAL_POW_ADD; REAL_MUL_ASSOC]];
    SUBGOAL_THEN `&2 pow k * &1 <= abs (real_of_int g)` ASSUME_TAC THENL
     [ASM_SIMP_TAC[REAL_ABS_MUL; REAL_ABS_POW; REAL_ABS_NUM; REAL_LE_LMUL_EQ; REAL_LT_POW2] THEN
      REWRITE_TAC[GSYM int_abs_th; GSYM int_of_num_th; GSYM int_le] THEN
      ASM_MESON_TAC[INT_ARITH `&1:int <= abs x \/ x = &0`; INT_DIVIDES_0];
      MP_TAC (SPECL [`n:num`; `k:num`; `c * height`] HULL_LEAVES_NO_ROOM) THEN
      ASM_REWRITE_TAC[GSYM REAL_NOT_LT; ARITH_RULE `n <= 2 * k <=> ~(2 * k + 1 <= n)`] THEN
      REPEAT (FIRST_X_ASSUM (MP_TAC o SPECL [`c:real`; `real_of_int f`; `real_of_int g`])) THEN
      REWRITE_TAC[ASSUME `in_hull c (real_of_int f) (real_of_int g)`] THEN
      MATCH_MP_TAC (TAUT `(p /\ q ==> ~r) ==> p ==> q ==> r ==> goal`) THEN
      POP_ASSUM MP_TAC THEN REAL_ARITH_TAC]]);;

let HULL_HOLDS_START = prove
 (`!f g. &0 <= g /\ g <= f ==> in_hull (f / &hull_unit) f g`,
  let ends = prove
   (`!a b limit. MEM (a,b,limit) hull_edges
                 ==> a <= limit / &hull_unit /\ a + b <= limit / &hull_unit`,
    CONV_TAC HULL_EACH_EDGE_CONV THEN REWRITE_TAC[statement "hull_unit"] THEN
    CONV_TAC REAL_RAT_REDUCE_CONV) in
  REWRITE_TAC[in_hull] THEN REPEAT STRIP_TAC THENL
   [MATCH_MP_TAC REAL_LE_DIV THEN ASM_REAL_ARITH_TAC;
    FIRST_X_ASSUM (STRIP_ASSUME_TAC o MATCH_MP ends) THEN
    MP_TAC (SPECL [`f - g`; `a:real`; `limit / &hull_unit`] REAL_LE_LMUL) THEN
    MP_TAC (SPECL [`g:real`; `a + b`; `limit / &hull_unit`] REAL_LE_LMUL) THEN
    ASM_REAL_ARITH_TAC]);;

(* A round's shrinking is rounded up, since the exact power has thousands of bits. *)
let HULL_RATE_OVER_ALL_ROUNDS =
  let evaluate = REWRITE_CONV[HULL_RATE; statement "divsteps_in_round"] THENC REAL_RAT_POW_CONV in
  let exact = evaluate `hull_rate pow divsteps_in_round` in
  let rounded = num_1 // floor_num (num_1 // rat_of_term (rand (concl exact))) in
  prove
   (subst [term_of_rat rounded, `rounded:real`]
     `hull_rate pow (divsteps_rounds * divsteps_in_round) <= rounded pow divsteps_rounds`,
    ONCE_REWRITE_TAC[MULT_SYM] THEN REWRITE_TAC[GSYM REAL_POW_POW] THEN
    MATCH_MP_TAC REAL_POW_LE2 THEN REWRITE_TAC[exact] THEN CONV_TAC REAL_RAT_REDUCE_CONV);;

prioritize_int();;

(* The part of a state [d; e; f; g; zeta] that divsteps act on. *)
let zeta_f_g = new_definition `zeta_f_g (state:int list) = EL 4 state, EL 2 state, EL 3 state`;;
show "zeta_f_g" zeta_f_g;;

let DIVSTEPS_START = prove
 (`!x. zeta_f_g (divsteps_start [x]) = -- &1, &p_25519, x`,
  REWRITE_TAC[zeta_f_g; statement "divsteps_start"; p_25519] THEN
  CONV_TAC (DEPTH_CONV LIST_ENTRY_CONV) THEN REWRITE_TAC[]);;

let DIVSTEPS_START_ODD = prove
 (`~(&2 divides (&p_25519:int))`,
  REWRITE_TAC[GSYM INT_REM_EQ_0; p_25519] THEN CONV_TAC INT_REDUCE_CONV);;

let DIVSTEPS_REACH_ZERO = prove
 (`!x zeta f g.
     &0 <= x /\ x <= &p_25519 /\
     ITER (divsteps_rounds * divsteps_in_round) divstep (zeta_f_g (divsteps_start [x])) = zeta,f,g
     ==> g = &0`,
  let rec heights corners = match corners with
    | _ :: g :: later -> abs_num (dest_intconst g) :: heights later
    | _ -> [] in
  let height = end_itlist max_num (heights (dest_list (rand (concl (statement "hull_corners"))))) in
  REWRITE_TAC[DIVSTEPS_START] THEN REPEAT STRIP_TAC THEN
  MP_TAC (SPEC (term_of_rat height) HULL_BOUNDS_DIVSTEPS) THEN
  ANTS_TAC THENL [CONJ_TAC THEN HULL_BOUND_TAC; ALL_TAC] THEN
  DISCH_THEN (MP_TAC o SPECL
   [`(divsteps_rounds * divsteps_in_round):num`; `&p_25519 / &hull_unit:real`;
    `&p_25519:int`; `x:int`]) THEN
  ASM_REWRITE_TAC[DIVSTEPS_START_ODD] THEN DISCH_THEN MATCH_MP_TAC THEN CONJ_TAC THENL
   [REWRITE_TAC[int_of_num_th] THEN MATCH_MP_TAC HULL_HOLDS_START THEN
    ASM_REWRITE_TAC[GSYM int_of_num_th; GSYM int_le];
    MP_TAC HULL_RATE_OVER_ALL_ROUNDS THEN
    SPEC_TAC (`hull_rate pow (divsteps_rounds * divsteps_in_round)`, `shrinking:real`) THEN
    REWRITE_TAC[statement "divsteps_rounds"; statement "hull_unit"; p_25519] THEN
    CONV_TAC REAL_RAT_REDUCE_CONV THEN REAL_ARITH_TAC]);;
show "DIVSTEPS_REACH_ZERO" DIVSTEPS_REACH_ZERO;;

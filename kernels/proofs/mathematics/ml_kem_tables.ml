(* Turns a check of each entry of a printed list into a theorem about every position of the list.

   Looking up each position with EL would take quadratic time, and the contracts on ML-KEM's
   polynomials print some 140,000 numbers. So a list is walked once, with a count of its entries. *)

let ml_kem_memoise compute =
  let known = Hashtbl.create 256 in
  fun key ->
    try Hashtbl.find known key
    with Not_found -> let result = compute key in Hashtbl.add known key result; result;;

let ml_kem_numeral = ml_kem_memoise mk_small_numeral;;

(* Applies a theorem `p ==> q ==> ... ==> r` to theorems of p, q and so on, without any matching. *)
let ML_KEM_APPLY lemma values premises = rev_itlist (C MP) premises (INST values lemma);;

let ml_kem_table = new_recursive_definition list_RECURSION
 `(ml_kem_table (P:num->A->bool) first stop [] <=> first = stop) /\
  (ml_kem_table P first stop (CONS x rest) <=>
   P first x /\ ml_kem_table P (SUC first) stop rest)`;;

let ML_KEM_TABLE_ENTRIES = prove
 (`!(P:num->A->bool) stop l. ml_kem_table P 0 stop l
                             ==> LENGTH l = stop /\ !n. n < stop ==> P n (EL n l)`,
  GEN_TAC THEN GEN_TAC THEN
  SUBGOAL_THEN
   `!(l:A list) first. ml_kem_table P first stop l
        ==> first + LENGTH l = stop /\ !n. n < LENGTH l ==> P (first + n) (EL n l)`
   (fun th -> MP_TAC th THEN MESON_TAC[ADD_CLAUSES]) THEN
  LIST_INDUCT_TAC THEN REWRITE_TAC[ml_kem_table; LENGTH; CONJUNCT1 LT; ADD_0] THEN
  GEN_TAC THEN STRIP_TAC THEN FIRST_X_ASSUM(MP_TAC o SPEC `SUC first`) THEN
  ASM_REWRITE_TAC[ADD_CLAUSES] THEN STRIP_TAC THEN ASM_REWRITE_TAC[] THEN
  INDUCT_TAC THEN ASM_REWRITE_TAC[EL; HD; TL; LT_SUC; ADD_CLAUSES]);;

(* Proves `ml_kem_table P 0 LENGTH LIST`, if `check n x` proves `P n x` for each entry. *)
let ML_KEM_TABLE_RULE =
  let lemmas = prove
   (`ml_kem_table (P:num->A->bool) stop stop [] /\
     (SUC n = next ==> P n x ==> ml_kem_table P next stop rest
      ==> ml_kem_table P n stop (CONS x rest))`,
    SIMP_TAC[ml_kem_table]) in
  let suc = `SUC` and n_var = `n:num` and next_var = `next:num` and stop_var = `stop:num` in
  let successor = ml_kem_memoise (fun n -> NUM_SUC_CONV (mk_comb (suc, ml_kem_numeral n))) in
  fun predicate check list ->
    let entries = dest_list list in
    let x_var = mk_var ("x", type_of (hd entries)) and rest_var = mk_var ("rest", type_of list) in
    let fixed = [predicate, mk_var ("P", type_of predicate);
                 ml_kem_numeral (length entries), stop_var] in
    let empty, step = CONJ_PAIR (INST fixed (INST_TYPE [type_of x_var, aty] lemmas)) in
    let rec from n list =
      if not (is_cons list) then empty else
      let x, rest = dest_cons list in
      let entry = check n x in
      ML_KEM_APPLY step
       [ml_kem_numeral n, n_var; ml_kem_numeral (n + 1), next_var; x, x_var; rest, rest_var]
       [successor n; entry; from (n + 1) rest] in
    from 0 list;;

(* Proves `!n. n < LENGTH ==> EL n LIST = f n`, if `evaluate` turns each `f n` into the entry. *)
let ML_KEM_CLOSED_FORM_RULE f evaluate list =
  let n, body = dest_abs f in
  let x = genvar (type_of body) in
  let predicate = list_mk_abs ([n; x], mk_eq (x, body)) in
  let check position entry =
    let claim = list_mk_comb (predicate, [ml_kem_numeral position; entry]) in
    let reduced = (RATOR_CONV BETA_CONV THENC BETA_CONV THENC RAND_CONV evaluate) claim in
    try EQ_MP (SYM reduced) (REFL entry)
    with Failure _ -> failwith ("entry " ^ string_of_int position ^ " of a table is wrong") in
  let table = ML_KEM_TABLE_RULE predicate check list in
  CONV_RULE (BINDER_CONV (RAND_CONV (RATOR_CONV BETA_CONV THENC BETA_CONV)))
   (CONJUNCT2 (MATCH_MP ML_KEM_TABLE_ENTRIES table));;

let ml_kem_printed_list contract = find_term is_cons (concl (statement contract));;

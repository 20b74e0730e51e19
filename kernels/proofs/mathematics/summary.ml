(* Prints what the scripts proved, and the axioms that it rests on. *)

(* Every way to cheat, `mk_thm` and `CHEAT_TAC` among them, adds to HOL Light's list of axioms. *)
let has_only_standard_axioms () =
  set_eq (map concl (axioms ())) (map concl [ETA_AX; SELECT_AX; INFINITY_AX]);;

let print_named (name, theorem) = Format.printf "%s@.  @[%a@]@.@." name pp_print_thm theorem;;

Format.printf "Results:@.@.";;
do_list print_named (rev !results);;
do_list (fun axiom -> print_named ("Axiom", axiom)) (rev (axioms ()));;

if not (has_only_standard_axioms ()) then failwith "a script has added an axiom";;

(* This is the control of that check, and no theorem comes after it. *)
ignore (prove(`F`, CHEAT_TAC));;
if has_only_standard_axioms () then failwith "the check of the axioms misses a cheat";;

Format.printf "Every script passed.@.";;

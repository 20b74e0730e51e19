(* Makes a definition of each statement that was printed from the contracts. *)

prioritize_int();;

(* HOL Light's principle of definition cannot make the logic inconsistent, whatever the file says.
   *)
let statements =
  let lines = strings_of_file (Sys.getenv "KEYSHARE_STATEMENTS") in
  let add line (paragraph :: later) =
    if line = "" then [] :: paragraph :: later else (line :: paragraph) :: later in
  let is_definition paragraph = paragraph <> [] && String.sub (hd paragraph) 0 2 <> "//" in
  let define paragraph =
    let definition = new_definition (parse_term (String.concat "\n" paragraph)) in
    let constant, _ = strip_comb (lhand (concl (SPEC_ALL definition))) in
    fst (dest_const constant), definition in
  map define (filter is_definition (itlist add lines [[]]));;

let statement name = assoc name statements;;

let results = ref ([] : (string * thm) list);;

(* Adds a theorem, or a definition that a theorem uses, to what is printed at the end. *)
let show name theorem =
  if hyp theorem <> [] then failwith (name ^ " rests on hypotheses");
  results := (name, theorem) :: !results;;

(* Loading HOL Light's library takes most of the time, and a native program cannot save its state.
   So the program forks here for each file of statements that it is given. A child goes on to the
   scripts, with its output in a log beside that file, and the parent waits for them all. *)

let become_child file =
  let log = Unix.descr_of_out_channel (open_out (file ^ ".log")) in
  do_list (Unix.dup2 log) [Unix.stdout; Unix.stderr];
  Unix.putenv "KEYSHARE_STATEMENTS" file;;

let rec fork_for_each files children =
  match files with
  | [] -> do_list (fun child -> ignore (Unix.waitpid [] child)) children; exit 0
  | file :: later ->
      let child = Unix.fork () in
      if child = 0 then become_child file else fork_for_each later (child :: children);;

Format.printf "Checking the scripts, and each control@.";;
fork_for_each (tl (Array.to_list Sys.argv)) [];;

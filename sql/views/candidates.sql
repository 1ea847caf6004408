-- One row per run, question and branch: the token that starts the branch.
--   rank: 0 for the plain response's own token. The other tokens follow, the likeliest first.
-- Only tokens from the stage `candidates` are listed, not those that another method picks for itself.
select * exclude (method)
from store.candidates
anti join (select * from store.methods where not has_grid) as others using (run_id, method)

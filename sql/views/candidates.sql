-- One row per run, question and branch: the token that starts it.
--   rank: 0 for the plain response's own token, then by falling probability.
-- Those of the stage candidates, and not those that a method takes for itself.
select * exclude (method)
from store.candidates
anti join (select * from store.methods where not has_grid) as others using (run_id, method)

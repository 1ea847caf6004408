-- One row per run, question and branch: the token that starts it.
--   rank: 0 for the path's own token, then by falling probability.
select * exclude (method) from store.candidates where method = 'ppcv'

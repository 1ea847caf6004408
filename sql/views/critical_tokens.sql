-- One row per run and question that has a critical token.
--   token: The plain response's token.
--   variant: The paraphrase that gave this delta.
select * exclude (rank) from store.forks where rank = 0

-- One row per run, question and position that was branched at (see the setting critical_tokens).
--   rank: 0 for the critical token, then by falling delta.
--   token: The plain response's token.
--   variant: The paraphrase that gave this delta.
select * from store.forks

-- One row per run, question and position at which PPCV branched. The setting critical_tokens says how many positions.
--   rank: 0 for the critical token, which has the largest delta. The other positions follow, by decreasing delta.
--   token: The plain response's token at this position.
--   variant: The number of the paraphrase under which this row's delta was measured.
select * from store.forks

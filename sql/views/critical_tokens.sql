-- One row per run and question that has a critical token: the token of the plain response that is most sensitive to rewording.
--   token: The critical token, as it is in the plain response.
--   variant: The number of the paraphrase under which this row's delta was measured.
select * exclude (rank) from store.forks where rank = 0

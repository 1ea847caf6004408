-- One row per run and question: how plain decoding fared, which other methods are measured against.
select verdicts.*, coalesce(verdicts.score, verdicts.is_correct::double) as mean_score
from store.verdicts
inner join store.methods using (run_id, method)
where methods.is_plain

-- One row per sample of a main method that samples, in a run of either side.
select run_id, question_id, method, score, is_correct
from store.responses
inner join store.methods using (run_id, method)
where list_contains(getvariable('runs'), run_id) and is_main and budget = 'samples'

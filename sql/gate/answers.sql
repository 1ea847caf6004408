-- One row per run of either side, question and method: the answer that it chose.
select run_id, question_id, method, answer, verdict, branch
from store.verdicts
where list_contains(getvariable('runs'), run_id)

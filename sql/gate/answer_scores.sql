-- One row per run of either side, question, method and score.
select run_id, question_id, method, name, value, is_main
from scores
where list_contains(getvariable('runs'), run_id)

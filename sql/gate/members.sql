-- One row per set, slice and distinct question in it.
select distinct entry, question_key, column_name, value, is_gold
from shared.question_slices
inner join asked using (run_id, question_id)
inner join sets using (run_id)
where list_contains(getvariable('runs'), run_id)

-- The further columns of these runs' questions.
select distinct unnest(json_keys(extra)) as name
from questions
where list_contains($run_ids, run_id)
order by name

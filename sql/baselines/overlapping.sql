-- One row per run of $run_ids that is about the questions in `asked` (question_key): at least half
-- of its questions are among them, or at least half of them are in it.
select run_id
from (select distinct run_id, question_key from store.questions)
where list_contains($run_ids::varchar[], run_id)
group by run_id
having
    2 * count(*) filter (question_key in (select question_key from asked))
    >= least(count(*), (select count(distinct question_key) from asked))

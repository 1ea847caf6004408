-- One row per run, question and attempt at a paraphrase, the usable ones first.
select run_id, question_id, variant, text, similarity, rejection, flag
from paraphrases
where run_id in $run_ids and question_id in (select unnest($question_ids))
order by run_id, question_id, variant, attempt

-- One row per question and attempt at a paraphrase, the usable ones first.
select question_id, variant, text, similarity, rejection, flag
from paraphrases
where run_id = $run_id and question_id in (select unnest($question_ids))
order by question_id, variant, attempt

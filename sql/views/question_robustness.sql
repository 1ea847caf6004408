-- One row per run and question that paraphrase-vote or all-wordings answered in two wordings or more.
--   paraphrases: How many paraphrases were answered, beside the original.
--   is_original_correct: The greedy answer to the original equals the gold.
--   paraphrase_accuracy: The share of its paraphrases that were answered correctly.
--   is_every_correct: The original and every paraphrase were answered correctly.
--   is_any_correct: At least one wording was answered correctly.
--   changed_variants: The paraphrases whose answer is not the original's. Two missing answers count as equal.
--   unanswered: How many of its wordings got no answer.
with wordings as (
    select run_id, question_id, variant, answer, is_correct
    from store.responses
    -- A failed call says nothing about the wording.
    anti join (
        select run_id, question_id, method from store.verdicts where verdict = 'error'
    ) as failed using (run_id, question_id, method)
    semi join shared.wording_methods using (run_id, method)
),

compared as (
    select
        wordings.*,
        wordings.answer is distinct from originals.answer
        and equal_answers.answer is null as is_changed
    from wordings
    inner join (select * from wordings where variant = 0) as originals using (run_id, question_id)
    left join (select distinct * from store.equal_answers) as equal_answers
        on
            equal_answers.run_id = wordings.run_id
            and equal_answers.question_id = wordings.question_id
            and equal_answers.answer = wordings.answer
            and equal_answers.other_answer = originals.answer
)

select
    run_id,
    question_id,
    count(*) - 1 as paraphrases,
    bool_and(is_correct) filter (variant = 0) as is_original_correct,
    avg(is_correct::integer) filter (variant > 0) as paraphrase_accuracy,
    bool_and(is_correct) as is_every_correct,
    bool_or(is_correct) as is_any_correct,
    coalesce(list(variant order by variant) filter (is_changed), []) as changed_variants,
    count(*) - count(answer) as unanswered
from compared
group by run_id, question_id
having count(*) > 1

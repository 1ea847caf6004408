-- One row per run and question that the method paraphrase-vote or all-wordings answered in at least two wordings.
--   paraphrases: How many paraphrases of the question were answered, not counting the original.
--   is_original_correct: True if the greedy answer to the original question is correct.
--   paraphrase_accuracy: The share of the question's paraphrases that were answered correctly.
--   is_every_correct: True if the original question and every paraphrase were answered correctly.
--   is_any_correct: True if the original question or at least one paraphrase was answered correctly.
--   changed_variants: The numbers of the paraphrases whose answer differs from the original question's. Two missing answers count as equal.
--   unanswered: How many of the question's wordings, including the original, got no answer.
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

-- One row per run and finished question.
--   initial_answer: The path's answer, which is that of plain decoding.
--   final_answer: Variant 0's answer on the winning branch.
--   is_initial_correct: The initial answer equals the gold. Null without a gold.
--   initial_verdict: The verdict on the initial answer.
--   outcome: stable, confirmed, revised, unverified, undecided, no_answer or error.
--   branch: The winning branch.
--   paraphrases: How many usable paraphrases there were.
--   confidence: Consistency over usable paraphrases, from 0 to 1. Not a chance of being right.
select
    run_id,
    question_id,
    questions.question,
    plain.answer as initial_answer,
    final.answer as final_answer,
    questions.gold,
    plain.is_correct as is_initial_correct,
    final.is_correct,
    plain.verdict as initial_verdict,
    final.verdict,
    final.outcome,
    final.branch,
    final.paraphrases,
    final.consistency,
    final.weight / 1e9 as weighted_consistency,
    final.consistency / nullif(final.paraphrases, 0) as confidence,
    final.is_bound,
    questions.error
from store.questions
inner join (select run_id, settings ->> 'method' as method from store.runs) as runs using (run_id)
inner join store.verdicts as final using (run_id, question_id, method)
inner join (select * from store.verdicts where method = 'cot') as plain using (run_id, question_id)

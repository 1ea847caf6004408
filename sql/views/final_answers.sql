-- One row per run and finished question.
--   initial_answer: The path's answer, which is that of plain decoding.
--   final_answer: The answer of the run's method: for PPCV, variant 0's on the winning branch.
--   is_initial_correct: The initial answer equals the gold. Null without a gold.
--   initial_verdict: The verdict on the initial answer.
--   outcome: stable, confirmed, revised, unconfirmed, unverified, voted, plain, undecided, no_answer or error.
--   branch: The winning branch.
--   paraphrases: How many usable paraphrases there were.
--   confidence: Consistency over usable paraphrases, or a vote's winning share. Null if there is neither. Not a chance of being right.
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
    coalesce(final.confidence, final.consistency / nullif(final.paraphrases, 0)) as confidence,
    final.is_bound,
    coalesce(
        questions.error,
        case when final.outcome = 'error' then 'A response lacks the probability that its vote needs.' end
    ) as error
from store.questions
inner join store.verdicts as final using (run_id, question_id)
semi join (select * from store.methods where is_main) as main using (run_id, method)
inner join shared.plain_verdicts as plain using (run_id, question_id)

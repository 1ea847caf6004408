-- One row per run and finished question.
--   initial_answer: The answer of plain decoding.
--   final_answer: The answer of the run's main method. For PPCV, the winning branch's answer to the original question.
--   is_initial_correct: The initial answer equals the gold. Null without a gold.
--   initial_verdict: The initial answer's result: correct, wrong, unparsed, truncated, refused or error.
--   outcome: stable, confirmed, revised, unconfirmed, unverified, voted, plain, undecided, no_answer or error.
--   branch: The winning branch.
--   paraphrases: How many usable paraphrases there were.
--   confidence: The share of paraphrases that agree, or the winner's share of a vote. Null for other methods. It is not the probability of being right.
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

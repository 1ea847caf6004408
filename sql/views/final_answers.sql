-- One row per run and finished question.
--   initial_answer: The answer from plain decoding (the method cot).
--   final_answer: The answer of the run's main method. For PPCV, the winning branch's answer to the original question.
--   is_initial_correct: True if the answer from plain decoding is correct. Null if it was not scored, as when there is no gold.
--   initial_verdict: The result of the answer from plain decoding: correct, wrong, unparsed, truncated, refused or error.
--   outcome: How the final answer was reached. For PPCV: stable (no paraphrase changed a token), confirmed (the plain answer won), revised (another answer won), unconfirmed (no paraphrase agrees with the winner), unverified (no usable paraphrase) or undecided (the winner depends on skipped rollouts). For other methods: voted or plain (no vote). For any method: no_answer or error.
--   branch: PPCV's winning branch. Branch 0 keeps the plain response's own token.
--   paraphrases: How many usable paraphrases the question had.
--   confidence: For PPCV, the share of paraphrases that give the final answer. For a vote, the winner's share. Null for other methods. It is not the probability of being right.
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

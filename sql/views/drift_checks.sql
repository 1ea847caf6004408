-- One row per drift check, server replica and run. One check covers all of a model's sets, so their runs show the same figures.
--   run_id: The night's run that this check covers. Null for a check made with `ppcv drift`.
--   base_run_id: The baseline run, whose plain responses the model was checked against.
--   server: The server that was checked. Null if the model ran in ppcv's own process.
--   checked_at: When the check began.
--   seconds: How long the check's calls took, not counting the time to connect.
--   basis: Which tokens were compared: 'path' (the baseline's whole response, teacher-forced) or 'shared start' (a new response and the baseline's, up to their first difference).
--   message: Why the check measured nothing, or why it left out some questions.
--   other_model: How the model's identity (such as its revision or quantisation) differs from the baseline's. Null if it is the same.
--   base_questions: How many distinct questions the check could draw on: those that the baseline answered with token probabilities.
--   status: The check's result: changed, unchanged or inconclusive.
--   is_changed: True if the token probabilities differ from the baseline's by more than server noise, or if the prompt or the model's identity differs. Null if the check was inconclusive (ppcv 0.2 stored that as false).
--   is_settled: True if the check had enough evidence for 'changed' or 'unchanged' before it ran out of questions.
--   cause: If the model changed, the likeliest cause: system prompt, prompt, tokenizer, precision, weights, position, ending, some questions, identity or unknown.
--   p_value: The chance that server noise alone would move this many questions. A value of 0.005 or less counts as a change (0.01 in ppcv 0.2).
--   questions: How many questions were compared with the baseline.
--   moved_questions: How many questions moved: their token probabilities changed by more than server noise, and measuring again confirmed it. A question also counts if its response clearly ends in another place.
--   tokens: How many tokens were compared with the baseline.
--   divergence: The KL divergence between a token's probability in the baseline and now, in nats, averaged over tokens.
--   divergence_low: The lower end of the 95% interval for divergence, clustered by question.
--   divergence_high: The upper end of the 95% interval for divergence, clustered by question.
--   flipped_share: The share of the baseline's tokens that are no longer the model's likeliest token.
--   flipped_low: The lower end of the 95% interval for flipped_share, clustered by question.
--   flipped_high: The upper end of the 95% interval for flipped_share, clustered by question.
--   shift: The mean change in the log-odds of a response's tokens since the baseline. This is the median over questions.
--   noise: The mean change in the log-odds of a response's tokens that server noise alone causes. This is the median over questions. Compare it with `shift`.
--   unrepeated_moves: How many measurements exceeded the noise threshold, on questions where measuring again did not confirm a move.
--   moved_share_high: The upper 95% confidence bound on the share of questions whose token probabilities moved.
--   least_shift: The threshold for a whole response: a larger mean change in its tokens' log-odds counts as a move. This is the median over questions.
--   least_jump: The threshold for a single token: a larger change in its log-odds counts as a move. This is the median over questions.
select
    *,
    case
        when is_changed then 'changed'
        when not is_changed and is_settled then 'unchanged'
        else 'inconclusive'
    end as status
from store.drift_checks
inner join store.drift_verdicts using (check_id)

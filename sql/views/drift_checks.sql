-- One row per drift check, replica and run that it covers. A model's sets share one check and its figures.
--   run_id: The night's run that it belongs to; null for `ppcv drift`.
--   base_run_id: The baseline run, whose plain responses were given to the model.
--   server: The server that was checked; null for the embedded engine.
--   checked_at: When the check began.
--   seconds: How long its calls took, without connecting.
--   basis: path (the baseline's whole response was scored) or shared start (only the start that it shares with a new response).
--   message: Why nothing was measured, or why some questions were not.
--   other_model: How the model's identity differs from the baseline's; null if it does not.
--   base_questions: How many different questions the baseline answered with token probabilities.
--   status: changed, unchanged or inconclusive.
--   is_changed: The model differs from the baseline's by more than the server's noise. Null if inconclusive, which release 0.2 stored as false.
--   is_settled: The evidence sufficed, either way, before the questions ran out.
--   cause: system prompt, prompt, tokenizer, precision, weights, position, ending, some questions, identity or unknown.
--   p_value: The chance that noise moves so many questions. At most 0.005 is a change; in release 0.2, 0.01.
--   questions: Questions compared.
--   moved_questions: Those that moved by more than the noise, and did so again.
--   tokens: Tokens compared.
--   divergence: The mean KL divergence of a token's probability, in nats.
--   divergence_low: The lower end of its 95% interval, with questions as clusters.
--   divergence_high: The upper end of that interval.
--   flipped_share: The share of tokens that are no longer the likeliest.
--   flipped_low: The lower end of its 95% interval, with questions as clusters.
--   flipped_high: The upper end of that interval.
--   shift: How far a median question's log-odds moved.
--   noise: How far they may move on that server by themselves.
--   unrepeated_moves: Readings that stood out, of questions that did not move when read again.
--   moved_share_high: The upper 95% bound on the share of questions that moved.
--   least_shift: The shift of a whole response's log-odds that counts as a move, for a median question.
--   least_jump: The same for one token's.
select
    *,
    case
        when is_changed then 'changed'
        when not is_changed and is_settled then 'unchanged'
        else 'inconclusive'
    end as status
from store.drift_checks
inner join store.drift_verdicts using (check_id)

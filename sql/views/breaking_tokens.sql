-- One row per baseline run, new run and broken question that was explained: the token that sends the new model to a wrong answer.
--   base_run_id: The baseline run, which answered the question correctly.
--   run_id: The new run, which got the question wrong. Its model was used to find the breaking token.
--   position: The breaking token's position in the baseline's response, from 0.
--   base_token: The baseline's token at the breaking position. Empty if the baseline's response ends there.
--   new_token: The breaking token: what the new model writes in place of base_token. Empty if it ends the response there.
--   text_before: The baseline's response up to the breaking position, without base_token.
--   base_probability: The probability of base_token in the baseline run.
--   base_probability_now: The probability of base_token under the new model, from a separate call. Null unless it is one of that model's five likeliest tokens there.
--   new_probability: The probability of new_token under the new model.
--   wrong_answer: The new model's answer when its response is prefilled with text_before.
--   right_answer: The new model's answer when its response is prefilled with text_before and base_token.
--   wrong_response: The whole response that gives wrong_answer.
--   right_response: The whole response that gives right_answer.
--   is_noise: True if server noise, not this token, changed the answer: a repeat of the experiment gave another result, or new_token equals base_token. The responses in this row are from the repeat.
--   is_first_parting: True if the breaking position is where the two runs' plain responses first differ.
--   token_kind: The kind of token, from base_token and new_token together. The first match counts: end (either ends the response), digit (either has a digit, and neither a letter), operator (either has a sign such as + or =), word (either has a letter) or other.
--   place: Which third of the baseline's response the breaking position is in: early, middle or late.
--   base_tokens: The length of the baseline's response, in tokens.
--   rollouts: How many responses the new model generated in the search for this token, including the repeat that checks it.
select
    base_run_id,
    run_id,
    question_id,
    position,
    base_token,
    new_token,
    text_before,
    base_probability,
    base_probability_now,
    new_probability,
    wrong_answer,
    right_answer,
    wrong_response,
    right_response,
    not is_repeated or base_token = new_token as is_noise,
    position = parting as is_first_parting,
    case
        when '' in (base_token, new_token) then 'end'
        when regexp_full_match(base_token || new_token, '\PL*\pN\PL*') then 'digit'
        when regexp_matches(base_token || new_token, '[-+*/=<>^%×÷−]') then 'operator'
        when regexp_matches(base_token || new_token, '\pL') then 'word'
        else 'other'
    end as token_kind,
    ['early', 'middle', 'late'][1 + 3 * position // base_tokens] as place,
    base_tokens,
    rollouts
from store.explanations
-- Two processes may have explained one question at once.
qualify row_number() over (partition by base_run_id, run_id, question_id order by rowid) = 1

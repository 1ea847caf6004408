-- One row per pair of runs and explained question: a token at which its answer turns from wrong to right.
--   base_run_id: The run that answered it correctly.
--   run_id: The run that did not, whose model made the rollouts.
--   position: How many of the baseline's tokens come before the breaking one.
--   base_token: The baseline's token there. Empty for the end of the response.
--   new_token: What the new model writes in its place. Empty for the end of the response.
--   text_before: The baseline's response up to there.
--   base_probability: The baseline's token's probability in the baseline run.
--   base_probability_now: Its probability under the new model, read in a call of its own. Null unless it is one of that model's five likeliest tokens.
--   new_probability: The new token's probability.
--   wrong_answer: The new model's answer, given text_before.
--   right_answer: Its answer, given the baseline's token too.
--   wrong_response: The whole response that has wrong_answer.
--   right_response: The whole response that has right_answer.
--   is_noise: The server's noise, not this token, changed the answer: the change did not repeat, or both rollouts have the same token there. The rollouts shown are the repeats.
--   is_first_parting: The two runs' plain responses first differ at this token.
--   token_kind: The first that fits either token: end, digit, operator, word or other. It is never digit if either token has a letter.
--   place: The third of the baseline's response that it lies in: early, middle or late.
--   base_tokens: The length of the baseline's response.
--   rollouts: How many it took to find, repeats included.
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

-- Two rows per distinct question that the runs $run_ids scored: plain decoding's score, and that of
-- the run's main method. Invalid paraphrases dilute a drop in the mean over wordings, so its margin
-- is scaled by `margin_share`, as in the usual gate.
select
    question_key,
    roles.is_plain,
    avg(score) as base_score,
    case when bool_or(method = 'all-wordings') then stats.valid_share(
        avg(base_score) filter (not roles.is_plain) over (),
        avg(base_score) filter (roles.is_plain) over ()
    ) else 1 end as margin_share
from method_answers
inner join methods using (run_id, method)
inner join store.questions using (run_id, question_id)
inner join (values (true), (false)) as roles (is_plain)
    on case when roles.is_plain then methods.is_plain else methods.is_main end
where run_id in $run_ids and score is not null
group by question_key, roles.is_plain

-- Two rows per distinct question that the runs $run_ids scored: plain decoding's score, and that of
-- the run's main method.
select question_key, roles.is_plain, avg(score) as base_score
from method_answers
inner join methods using (run_id, method)
inner join store.questions using (run_id, question_id)
inner join (values (true), (false)) as roles (is_plain)
    on case when roles.is_plain then methods.is_plain else methods.is_main end
where run_id in $run_ids and score is not null
group by question_key, roles.is_plain

-- One row per run, question and branch of the grid, and for the winner how a tie was broken.
with branches as (
    select
        * exclude (token_id),
        count(answer) over (partition by run_id, question_id, consistency) as as_consistent,
        count(answer) over (partition by run_id, question_id, consistency, weighted_consistency)
            as as_heavy
    from candidates
    left join branch_consistency using (run_id, question_id, branch, token)
    where run_id in $run_ids and question_id in (select unnest($question_ids))
)

select
    * exclude (as_consistent, as_heavy),
    case
        when is_winner is not true then null
        when as_heavy > 1 and branch = 0 then 'It wins a tie because it keeps the original token.'
        when as_heavy > 1 then 'It wins a tie because it is listed first.'
        when as_consistent > 1
            then 'It wins a tie because its agreeing paraphrases differ more from the original wording.'
        when consistency = 0 then 'But no other branch gives an answer to the original question.'
        else ''
    end as reason
from branches
order by run_id, question_id, branch

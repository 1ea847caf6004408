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
        when as_heavy > 1 then 'It is in a tie that weighting the paraphrases does not break. It wins because it comes first in the table.'
        when as_consistent > 1
            then 'It is in a tie, and wins because the paraphrases that agree with it are further from the original wording, and so count for more.'
        else ''
    end as reason
from branches
order by run_id, question_id, branch

-- One row per run, question and branching method: the decision rule. The most consistent branch
-- wins, then the one with more weight, then the lower one. A branch needs a variant 0 answer.
with leaders as (
    select *
    from store.branch_scores
    where answer is not null
    qualify row_number() over (
        partition by run_id, question_id, method
        order by stats.standing(consistency, weight, branch) desc
    ) = 1
),

-- Cells that were not rolled out matter only if they could lift a branch past the leader.
contests as (
    select
        rivals.run_id,
        rivals.question_id,
        rivals.method,
        bool_or(
            rivals.can_win
            and rivals.branch is distinct from leaders.branch
            and (
                leaders.branch is null
                or stats.standing(rivals.max_consistency, rivals.max_weight, rivals.branch)
                > stats.standing(leaders.consistency, leaders.weight, leaders.branch)
            )
        ) as is_undecided
    from store.branch_scores as rivals
    left join leaders using (run_id, question_id, method)
    group by rivals.run_id, rivals.question_id, rivals.method
)

select
    contests.*,
    leaders.branch,
    0 as variant,
    leaders.consistency,
    leaders.weight,
    leaders.max_consistency > leaders.consistency as is_bound
from contests
left join leaders using (run_id, question_id, method)

-- One row per run, question and position to branch at, ranked. Rank 0 is the critical token:
-- the largest delta over all paraphrases, and the earlier position if two are equal.
with mismatches as (
    select probes.*
    from probes
    inner join store.questions using (run_id, question_id)
    where
        probes.is_mismatch
        and probes.delta is not null
        and (questions.fork_limit is null or probes.position < questions.fork_limit)
),

strongest_at_each_position as (
    select *
    from mismatches
    qualify row_number() over (
        partition by run_id, question_id, position order by delta desc, variant
    ) = 1
)

select
    run_id,
    question_id,
    row_number() over (partition by run_id, question_id order by delta desc, position) - 1 as rank,
    position,
    token,
    delta,
    variant,
    expected_probability,
    top_token,
    top_probability
from strongest_at_each_position
qualify rank < getvariable('critical_tokens')::integer

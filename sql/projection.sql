-- One row per planned stage of a dry run. The work left is costed at what calls of that stage cost
-- in the last ten runs of a model of this name; with no such run, the projection is null.
with earlier_runs as (
    select run_id from store.runs where model = $model order by run_number desc limit 10
),

earlier_calls as (
    select * replace (if(list_contains($stages, stage), stage, 'baselines') as stage)
    from store.calls
    where run_id in (select run_id from earlier_runs) and stage != 'explain'
),

rates as (
    select
        stage,
        count(*) / count(distinct (run_id, question_id)) as calls_per_question,
        avg(generated_tokens) as tokens_per_call,
        avg(prompt_tokens) as sent_per_call,
        avg(seconds) as seconds_per_call
    from earlier_calls
    group by stage
),

-- A question that stops at a missing call may still find later ones cached: this errs high.
projected as (
    select
        planned.*,
        rates.tokens_per_call,
        rates.sent_per_call,
        rates.seconds_per_call,
        case
            when questions_to_do = 0 then 0
            when calls_per_question is not null then greatest(
                known_misses,
                least(
                    calls_per_question * questions_to_do,
                    calls_per_question * $questions - cached_calls
                )
            )
        end as calls
    from planned
    left join rates using (stage)
)

select
    stage,
    cached_calls,
    cached_tokens,
    questions_to_do,
    calls::bigint as projected_calls,
    if(calls = 0, 0, calls * tokens_per_call)::bigint as projected_tokens,
    round(if(calls = 0, 0, calls * seconds_per_call), 1) as projected_seconds,
    stats.cost(
        $settings::json, if(calls = 0, 0, calls * sent_per_call), projected_tokens
    ) as projected_cost
from projected
order by step

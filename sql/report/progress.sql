-- One row per run: how far it got, why questions failed or have no score, and how its calls went.
-- Lengths and latencies are those of the plain responses.
with own as (
    select
        run_id,
        count(*) as finished,
        count(final_answers.error) as failed,
        mode(final_answers.error order by question_id) as cause,
        count(*) filter (is_correct is null and not is_excluded) as without_gold,
        count(*) filter (is_excluded) as excluded
    from final_answers
    inner join store.questions using (run_id, question_id)
    where run_id in $run_ids
    group by run_id
),

paths as (
    select
        run_id,
        count(*) as responses,
        count(*) filter (finish_reason = 'length') as cut_off,
        count(*) filter (finish_reason = 'length' and answer is null) as cut_short,
        quantile_cont(generated_tokens, [0.5, 0.95]) as tokens
    from responses
    inner join methods using (run_id, method)
    anti join shared.switched_off using (run_id, method)
    where run_id in $run_ids and is_plain
    group by run_id
),

sent as (
    select
        run_id,
        count(*) filter (not is_cached) as calls,
        count(*) filter (not is_cached and retries > 0) as retried,
        quantile_cont(latency, [0.5, 0.95]) filter (
            stage = 'solve' and run_id not in (select run_id from shared.switched_off)
        ) as latency
    from calls
    where run_id in $run_ids
    group by run_id
),

flags as (
    select run_id, count(flag) as flagged
    from store.paraphrases
    where run_id in $run_ids and variant > 0
    group by run_id
)

select
    run_id,
    coalesce(columns('^(finished|failed|without_gold|excluded|responses|cut_off|cut_short|calls|retried|flagged)$'), 0),
    cause,
    tokens,
    latency,
    (cut_off > responses / 10) is true as is_often_cut_off
from (select unnest($run_ids) as run_id)
left join own using (run_id)
left join paths using (run_id)
left join sent using (run_id)
left join flags using (run_id)

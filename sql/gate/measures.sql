-- One row per run, distinct question and measure of its plain response. Calls of release 0.3 and
-- earlier have no count of retries, and their latency includes ppcv's own queue, so they are left out.
with paths as (
    select
        run_id,
        question_id,
        avg(generated_tokens) as tokens,
        avg((finish_reason = 'refusal')::double) as refusals,
        avg((finish_reason = 'length')::double) as cut_offs
    from store.responses
    inner join roles using (run_id, method)
    where list_contains(getvariable('runs'), run_id) and is_plain
    group by run_id, question_id
),

timed as (
    select run_id, question_id, avg(latency) as latency, avg((retries > 0)::double) as retries
    from calls
    where list_contains(getvariable('runs'), run_id) and stage = 'solve' and retries is not null
    group by run_id, question_id
)

select run_id, question_key, metric, avg(amount) as amount
from (from paths full join timed using (run_id, question_id))
unpivot (amount for metric in (tokens, latency, refusals, cut_offs, retries))
inner join asked using (run_id, question_id)
group by run_id, question_key, metric

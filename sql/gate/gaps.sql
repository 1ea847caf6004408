-- One row per set and reference with a run that did not reach all its questions: the most that
-- those could add to the summed change. A sampled run left them out on purpose.
with unreached as (
    select run_id, question_count - count(question_id) as questions
    from store.runs
    left join asked using (run_id)
    where list_contains(getvariable('runs'), run_id) and status not in ('complete', 'sampled')
    group by run_id, question_count
),

extremes as (
    select run_id, question_key, min(score) as worst, max(best_score) as best
    from means
    inner join roles using (run_id, method)
    where (is_main or is_plain or is_average) and exists (from unreached)
    group by run_id, question_key
),

sides as (
    select entry, reference, run_id, true as is_base from bases
    union
    select entry, reference, sets.run_id, false from sets inner join bases using (entry)
),

-- Of the questions that only one side has, those that the base missed or the new run answered.
unpaired as (
    select
        entry,
        reference,
        sum(1 - worst) filter (is_base) as base_misses,
        sum(best) filter (not is_base) as new_hits
    from sides
    inner join extremes using (run_id)
    anti join question_pairs using (entry, reference, question_key)
    group by entry, reference
),

counts as (
    select
        entry,
        reference,
        coalesce(sum(questions) filter (is_base), 0) as in_base,
        coalesce(sum(questions) filter (not is_base), 0) as in_new
    from sides
    inner join unreached using (run_id)
    group by entry, reference
)

select
    entry,
    reference,
    least(in_new, coalesce(base_misses, 0) + in_base) + least(in_base, coalesce(new_hits, 0)) as gap
from counts
left join unpaired using (entry, reference)

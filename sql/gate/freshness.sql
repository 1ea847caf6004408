-- One row per pair of questions that says nothing of the new run's model, since a response came
-- from the cache. A run vouches for its own responses, and for those of a run that it reran on the
-- same server. Two runs of one such line share responses by design: their settings are what is tested.
with recursive lineage as (
    select unnest(getvariable('runs')) as run_id, run_id as source
    union
    select lineage.run_id, parent.run_id
    from lineage
    inner join store.runs as child on child.run_id = lineage.source
    inner join store.runs as parent on parent.run_id = child.parent_run_id
    where (parent.settings -> 'server') = (child.settings -> 'server')
),

-- The calls to the model under test.
used as (
    select run_id, question_id, stage, attempt_id, is_cached
    from store.calls
    where stage not in ('paraphrase', 'grade', 'explain') and run_id in (select source from lineage)
),

made as (
    select attempt_id, run_id as source from used where not is_cached
    union
    select attempt_id, run_id
    from store.attempts
    semi join (from used where is_cached) using (attempt_id)
),

vouched as (select distinct run_id, attempt_id from made inner join lineage using (source)),

paths as (
    select
        run_id,
        question_id,
        min(attempt_id) filter (stage = 'solve') as attempt_id,
        count(vouched.attempt_id) = count(*) as is_own
    from used
    left join vouched using (run_id, attempt_id)
    group by run_id, question_id
),

related as (
    select distinct new.run_id, base.run_id as base_run_id, true as is_rerun
    from lineage as new
    inner join lineage as base using (source)
    where new.run_id != base.run_id
)

select entry, reference, question_key, is_rerun is true as is_rerun
from question_pairs
left join paths as new using (run_id, question_id)
left join related using (run_id, base_run_id)
left join paths as base on base.run_id = question_pairs.base_run_id
    and base.question_id = question_pairs.base_question_id
where question_pairs.run_id = question_pairs.base_run_id or base.attempt_id = new.attempt_id
    or not new.is_own

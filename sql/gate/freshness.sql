-- One row per pair of questions that says nothing of the new run's model, since its response came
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

solved as (
    select run_id, question_id, attempt_id, is_cached
    from store.calls
    where stage = 'solve' and run_id in (select source from lineage)
),

made as (
    select attempt_id, run_id as source from solved where not is_cached
    union
    select attempt_id, run_id from store.attempts
    where attempt_id in (select attempt_id from solved where is_cached)
),

paths as (
    select
        solved.run_id,
        question_id,
        min(attempt_id) as attempt_id,
        bool_or(lineage.source is not null) as is_own
    from solved
    left join made using (attempt_id)
    left join lineage on lineage.run_id = solved.run_id and lineage.source = made.source
    group by solved.run_id, question_id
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

-- One row per two runs of one dataset, for gate/pairs.sql.
with ranked as (select run_id, dataset from store.runs where run_id in (select run_id from scores))

select base.run_id as base_run, new.run_id as new_run
from ranked as base
inner join ranked as new using (dataset)
where base.run_id < new.run_id

-- One row per column that the setting `slices` names and that no set has.
select distinct unnest((settings -> 'slices')::varchar[]) as name
from store.runs
semi join sets using (run_id)
except
select column_name from members
order by name

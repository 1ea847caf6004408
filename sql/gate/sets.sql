-- One row per set that is judged, from the variable `sets`.
select *, count(*) over () = 1 as is_alone
from (
    select unnest(from_json(
        getvariable('sets'),
        '[{"entry": "varchar", "run_id": "varchar", "margin": "double", "has_baseline": "boolean"}]'
    ), recursive := true)
)

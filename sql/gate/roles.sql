-- One row per run and method: main, plain (or both), the average of the main one's samples, or none.
with listed as (
    select run_id, method, is_main, is_plain, false as is_average
    from store.methods
    anti join shared.switched_off using (run_id, method)
    where list_contains(getvariable('runs'), run_id)
)

select * from listed
union all
select distinct run_id, method || ':average', false, false, true from samples where not is_wording

-- The user's own labels for a run, such as a commit, as a JSON object of texts.
alter table store.runs add column meta json;

-- Runs are ordered by this, since a clock can be wrong. Rows were inserted in that order.
alter table store.runs add column run_number bigint;

update store.runs set run_number = rowid + 1;

-- The model changed during the run, or during the run whose responses it grades again.
-- Earlier releases marked that by an empty fingerprint, and only on the first of those runs.
alter table store.runs add column is_mixed boolean;

update store.runs
set is_mixed = run_id in (
    with recursive mixed as (
        select run_id from store.runs where fingerprint = ''
        union all
        select runs.run_id
        from store.runs
        inner join mixed on mixed.run_id = runs.parent_run_id
        where runs.rerun_stage in ('grade', 'decide')
    )

    select run_id from mixed
);

-- Another model has answered its canaries alike, so the canaries no longer identify it.
alter table store.models add column is_retired boolean;

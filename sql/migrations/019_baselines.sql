-- An entry may now be gated against several runs. sql/shared/reference_runs.sql describes the roles.
alter table store.gate_baselines add column role varchar;

update store.gate_baselines
set role = case
    when rowid in (select max(rowid) from store.gate_baselines group by suite_entry) then 'baseline'
    else 'replaced'
end;

-- Each entry's newest run that passed against the baseline that it still has.
insert into store.gate_baselines
select entry, arg_max(verdicts.run_id, decided_at), max(decided_at), 'last pass'
from store.night_verdicts as verdicts
inner join store.gate_baselines as accepted
    on accepted.suite_entry = verdicts.entry and accepted.run_id = verdicts.baseline_run_id
where
    role = 'baseline' and gate = 'pass' and status = 'success' and decided_at > set_at
    and verdicts.run_id in (select run_id from store.runs)
group by entry;

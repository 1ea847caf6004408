-- Every failure of a question. `method` is null where a stage's own work failed.
create table store.failures (
    run_id varchar not null,
    question_id varchar not null,
    stage varchar not null,
    method varchar,
    error varchar not null
);

-- In format 1 a failure ended its question, so that whatever was still to come failed with it.
insert into store.failures
select run_id, question_id, error_stage, null, error from store.questions where error is not null;

insert into store.failures
select run_id, question_id, error_stage, method, error
from store.questions
inner join store.verdicts using (run_id, question_id)
where error is not null and (method != 'ppcv' or error_stage != 'baselines')
    and (method != 'cot' or error_stage = 'paraphrase');

-- The stages, and the methods with calls of their own, that a run's costs are listed by.
alter table store.runs add column cost_stages varchar[];

update store.runs
set cost_stages = ['paraphrase', 'solve', 'probe', 'candidates', 'rollout', 'decide']
    || (settings -> 'baseline')::varchar[];

-- The rules run in memory alone.
drop schema if exists rule cascade;

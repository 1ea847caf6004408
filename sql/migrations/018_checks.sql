alter table store.night_verdicts add column target varchar;
alter table store.night_verdicts add column reason varchar;
-- What the headline adds to the verdict, such as that responses grew.
alter table store.night_verdicts add column remark varchar;
alter table store.night_verdicts add column meta json;
alter table store.night_verdicts add column baseline_meta json;
alter table store.night_verdicts add column is_sample boolean;
-- The run's own scored questions and its accuracy on them, whether or not they were compared.
alter table store.night_verdicts add column questions bigint;
alter table store.night_verdicts add column accuracy double;
alter table store.night_verdicts add column overlap json;
alter table store.night_verdicts add column differences json;
-- Its place among the verdicts that were saved with it.
alter table store.night_verdicts add column position integer;

-- One row per night and target, which `entry` names: the verdict over all of a model's sets.
create table store.model_verdicts as select * from store.night_verdicts limit 0;

-- The checks behind each of those. sql/views/checks.sql describes the columns.
create table store.checks (
    suite varchar not null,
    night varchar not null,
    model varchar not null,
    position integer not null,
    subject varchar not null,
    scope varchar not null,
    entry varchar,
    column_name varchar,
    value varchar,
    metric varchar not null,
    is_score boolean not null,
    reference varchar not null,
    questions bigint not null,
    base_mean double not null,
    new_mean double not null,
    difference double not null,
    ci_low double not null,
    ci_high double not null,
    p_value double not null,
    level double,
    margin double,
    ratio_limit double,
    broken bigint not null,
    fixed bigint not null,
    is_gated boolean not null,
    finding varchar not null,
    gate varchar not null
);

-- One row per night, entry, method, score and question that moved: those of sql/gate/flips.sql.
create table store.flips (
    suite varchar not null,
    night varchar not null,
    entry varchar not null,
    run_id varchar not null,
    base_run_id varchar not null,
    question_id varchar not null,
    base_question_id varchar not null,
    method varchar not null,
    base_method varchar not null,
    score_name varchar,
    is_plain boolean not null,
    is_gated boolean not null,
    flip varchar not null,
    question varchar not null,
    base_gold varchar,
    new_gold varchar,
    base_answer varchar,
    new_answer varchar,
    base_verdict varchar,
    new_verdict varchar,
    base_score double,
    new_score double,
    is_same_path boolean,
    text_before varchar,
    base_position integer,
    base_token varchar,
    base_probability double,
    new_position integer,
    new_token varchar,
    new_probability double,
    base_branch_position integer,
    base_branch_token varchar,
    base_branch_probability double,
    new_branch_position integer,
    new_branch_token varchar,
    new_branch_probability double
);

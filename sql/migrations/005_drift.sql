-- One row per drift check of one server, with what sql/rules/drift_verdicts.sql found then.
create table store.drift_checks (
    check_id uuid not null,
    base_run_id varchar not null,
    -- The night's run that it belongs to.
    run_id varchar,
    server varchar,
    checked_at timestamptz not null,
    seconds double not null,
    basis varchar,
    -- Why nothing was measured.
    message varchar
);

create table store.drift_questions (
    check_id uuid not null,
    question_id varchar not null,
    -- Its turn in the check, from 0.
    step integer not null,
    -- 'system prompt', 'prompt' or 'tokenizer', if the model is not given the base's tokens.
    other_input varchar,
    -- What was known of the noise beforehand.
    least_noise double,
    most_noise double
);

-- Two readings of one token: the base's and today's or, where is_noise, two of today's.
create table store.drift_tokens (
    check_id uuid not null,
    question_id varchar not null,
    is_noise boolean not null,
    position integer not null,
    token varchar not null,
    probability double,
    new_probability double,
    -- The likeliest token in the second reading, if that is another.
    new_token varchar
);

create table store.drift_verdicts (
    check_id uuid not null,
    is_changed boolean,
    is_settled boolean not null,
    cause varchar,
    p_value double,
    questions bigint not null,
    moved_questions bigint not null,
    tokens bigint not null,
    divergence double,
    divergence_low double,
    divergence_high double,
    flipped_share double,
    flipped_low double,
    flipped_high double,
    shift double,
    noise double
);

-- What a night was gated against, and at which level.
alter table store.runs add column gate_run_id varchar;
alter table store.runs add column gate_alpha double;

update store.runs
set gate_alpha = 0.05, gate_run_id = (
    select arg_max(baselines.run_id, baselines.rowid)
    from store.gate_baselines as baselines
    where baselines.suite_entry = runs.suite_entry and baselines.set_at <= runs.finished_at
)
where suite_entry is not null and status = 'complete';

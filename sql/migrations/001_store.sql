-- The private tables. Users query the views in sql/views, which are built on these.

create table store.models (
    model_id varchar not null,
    engine varchar not null,
    name varchar not null,
    revision varchar,
    adapter varchar,
    version varchar,
    canaries json not null,
    created_at timestamptz not null
);

create table store.runs (
    run_id varchar not null,
    parent_run_id varchar,
    rerun_stage varchar,
    status varchar not null,
    message varchar,
    tag varchar,
    suite varchar,
    suite_entry varchar,
    model varchar not null,
    model_id varchar not null,
    dataset varchar not null,
    dataset_revision varchar,
    question_count integer not null,
    settings json not null,
    -- Equal for two starts of the same command, which is how a run is resumed.
    fingerprint varchar not null,
    release varchar not null,
    rule_version integer not null,
    grader_version varchar not null,
    started_at timestamptz not null,
    finished_at timestamptz,
    tokens_dropped_at timestamptz
);

-- The cache: one immutable row per call to a model.
create table store.attempts (
    attempt_id uuid not null,
    -- Null once the attempt may no longer be reused.
    cache_key varchar,
    question_key varchar not null,
    model_id varchar not null,
    run_id varchar not null,
    stage varchar not null,
    finish_reason varchar,
    is_retokenized boolean not null,
    seconds double not null
);

-- An attempt's tokens: generated, teacher-forced or, for a top-tokens call, ranked.
create table store.tokens (
    attempt_id uuid not null,
    token_index integer not null,
    token_id integer not null,
    token varchar not null,
    probability double,
    top_token_id integer,
    top_token varchar,
    top_probability double
);

-- The tables from here to store.verdicts get a question's rows together, once it is finished.
create table store.questions (
    run_id varchar not null,
    question_id varchar not null,
    ordinal integer not null,
    question_key varchar not null,
    question varchar not null,
    gold varchar,
    file_gold varchar,
    is_excluded boolean not null,
    correction varchar,
    choices varchar[],
    labels varchar[],
    extra json not null,
    -- The critical position must lie before this one.
    fork_limit integer,
    is_over_budget boolean not null,
    error_stage varchar,
    error varchar
);

-- The attempts that a run used, and what each cost. This outlives the tokens.
create table store.calls (
    run_id varchar not null,
    question_id varchar not null,
    stage varchar not null,
    operation varchar not null,
    branch integer,
    variant integer,
    position integer,
    attempt_id uuid not null,
    is_cached boolean not null,
    is_retokenized boolean not null,
    prompt_tokens integer not null,
    generated_tokens integer not null,
    seconds double not null
);

create table store.paraphrases (
    run_id varchar not null,
    question_id varchar not null,
    attempt integer not null,
    variant integer,
    text varchar not null,
    source varchar not null,
    similarity double,
    rejection varchar
);

create table store.weights (
    run_id varchar not null,
    question_id varchar not null,
    variant integer not null,
    weight bigint not null
);

create table store.forks (
    run_id varchar not null,
    question_id varchar not null,
    rank integer not null,
    position integer not null,
    token varchar not null,
    delta double not null,
    variant integer not null,
    expected_probability double not null,
    top_token varchar not null,
    top_probability double not null
);

create table store.candidates (
    run_id varchar not null,
    question_id varchar not null,
    method varchar not null,
    branch integer not null,
    position integer not null,
    rank integer not null,
    token_id integer not null,
    token varchar not null,
    probability double
);

-- Whole responses: the path (method cot), rollouts, and the baselines' samples.
create table store.responses (
    run_id varchar not null,
    question_id varchar not null,
    method varchar not null,
    branch integer not null,
    variant integer not null,
    text varchar not null,
    finish_reason varchar not null,
    -- Tokens that were known beforehand, and tokens generated after them.
    prefix_tokens integer not null,
    generated_tokens integer not null,
    is_retokenized boolean not null,
    answer varchar,
    agrees boolean,
    keeps_initial boolean,
    is_correct boolean
);

-- Pairs of differently written answers that are equal, in both orders, for the votes.
create table store.equal_answers (
    run_id varchar not null,
    question_id varchar not null,
    answer varchar not null,
    other_answer varchar not null
);

create table store.branch_scores (
    run_id varchar not null,
    question_id varchar not null,
    method varchar not null,
    branch integer not null,
    answer varchar,
    can_win boolean not null,
    consistency integer not null,
    weight bigint not null,
    max_consistency integer not null,
    max_weight bigint not null
);

create table store.verdicts (
    run_id varchar not null,
    question_id varchar not null,
    method varchar not null,
    answer varchar,
    is_correct boolean,
    verdict varchar,
    outcome varchar,
    branch integer,
    consistency integer,
    weight bigint,
    is_bound boolean,
    paraphrases integer not null,
    generated_tokens bigint not null,
    prompt_tokens bigint not null
);

-- The paraphrases that every night of a suite shares. The row with the most requested counts.
create table store.pins (
    pin varchar not null,
    question_key varchar not null,
    requested integer not null,
    texts varchar[] not null
);

-- The run that each suite entry is gated against. The newest row counts.
create table store.gate_baselines (
    suite_entry varchar not null,
    run_id varchar not null,
    set_at timestamptz not null
);

-- One row per night of a suite. `night` is the end of its runs' tags: the date, then .2, .3, ...
create table store.nights (
    suite varchar not null,
    night varchar not null,
    -- The scheduled flow run that began it, whose retries resume it.
    flow_run_id varchar,
    started_at timestamptz not null,
    -- running (or killed), unfinished (ended with an entry still to do), or finished.
    state varchar not null
);

-- The question files' own columns, which the questions view shows by name.
create table store.extra_columns (name varchar not null, type varchar not null);

-- Batches of the pending folder that are already in the tables above.
create table store.landed (batch varchar not null);

-- A digest of the view definitions in force.
create table store.view_digest (digest varchar not null);

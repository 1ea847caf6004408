-- One row per pair of runs and broken question: the two rollouts between which its answer turns.
-- Their calls are in store.calls, under the new run and the stage explain.
create table store.explanations (
    base_run_id varchar not null,
    run_id varchar not null,
    question_id varchar not null,
    position integer not null,
    -- The position at which the two runs' own paths part, and the length of the base's.
    parting integer not null,
    base_tokens integer not null,
    text_before varchar not null,
    base_token varchar not null,
    base_probability double,
    base_probability_now double,
    new_token varchar not null,
    new_probability double,
    wrong_response varchar not null,
    wrong_answer varchar,
    right_response varchar not null,
    right_answer varchar,
    -- Each was asked for twice and was graded alike, or the engine is exact.
    is_repeated boolean not null,
    rollouts integer not null
);

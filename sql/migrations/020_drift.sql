-- A check covers all of a model's sets. It has a row in drift_checks for each run that it covers,
-- and ids may repeat between sets, so its questions are told apart by `step`.
alter table store.drift_tokens add column step integer;
alter table store.drift_tokens add column run_id varchar;

-- Where today's response ends, beside the base's: earlier, later or alike. Null if it was not seen.
alter table store.drift_questions add column ending varchar;
-- If one response is the start of the other: how sure either was of its token where they differ.
alter table store.drift_questions add column ending_probability double;

-- What sql/rules/drift_readings.sql keeps of each reading, so that a check need not hold its tokens.
create table store.drift_readings (
    check_id uuid not null,
    step integer not null,
    is_noise boolean not null,
    reading integer not null,
    tokens bigint not null,
    flips bigint not null,
    nats double not null,
    shift double not null,
    early_shift double,
    late_shift double,
    largest_jump double not null,
    noise_jumps double[],
    repeats_path boolean,
    repeated_jump double
);

-- How the model's identity differs from the base's, and how many questions there were to read.
alter table store.drift_checks add column other_model varchar;
alter table store.drift_checks add column base_questions integer;

-- What sql/rules/drift_questions.sql found.
alter table store.drift_questions add column is_suspect boolean;
alter table store.drift_questions add column has_moved boolean;

-- A question that seems to have moved is read again. The first reading is 0.
alter table store.drift_tokens add column reading integer default 0;

alter table store.drift_verdicts add column unrepeated_moves bigint;
alter table store.drift_verdicts add column moved_share_high double;
alter table store.drift_verdicts add column least_shift double;
alter table store.drift_verdicts add column least_jump double;

-- One row per run and finished question. The question file's other columns follow by name.
--   ordinal: Its place in the run, from 0.
--   choices: The options of a multiple-choice question.
--   labels: Those options' labels.
--   file_gold: The gold answer before any correction.
--   is_excluded: The corrections file leaves it out of scoring.
--   correction: The reason that the corrections file gives.
--   error_stage: The stage of its first failure.
--   extra: The file's other columns, as JSON.
select
    run_id,
    question_id,
    ordinal,
    question,
    gold,
    choices,
    labels,
    file_gold,
    is_excluded,
    correction,
    error_stage,
    error,
    extra
from store.questions

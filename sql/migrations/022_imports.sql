-- The harness and its metric or scorer, where the question's scores are another harness's. A rerun
-- copies it from its parent, though ppcv has then scored the question anew.
alter table store.questions add column scored_by varchar;

update store.questions
set scored_by = runs.grader_version
from store.runs
inner join store.models using (model_id)
where
    questions.run_id = runs.run_id
    and runs.parent_run_id is null
    and models.engine in ('lm-eval', 'inspect_ai');

-- The baseline file that a run was read from. Such a run has only the responses that were scored.
alter table store.runs add column baseline_file varchar;

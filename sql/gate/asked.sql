-- One row per run of either side and finished question, with how it was graded.
select
    run_id,
    question_id,
    ordinal,
    question_key,
    gold,
    choices,
    is_excluded,
    md5(passage) as passage,
    scored_by is not null and parent_run_id is null as is_imported,
    case when scored_by is not null then extra ->> 'task' end as task,
    if(is_imported, scored_by, concat_ws(', kind ', grader_version, kind)) as grading,
    error
from store.questions
inner join store.runs using (run_id)
where list_contains(getvariable('runs'), run_id)

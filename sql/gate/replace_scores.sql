-- Put the frames rescored_* in place of what the run `rescored_run` stored for the questions
-- `rescored_ids`. They were scored as the run `like_run` scores them. One that failed keeps its own.
create or replace temp table replaced as
select
    own.run_id,
    own.question_id,
    any_value(model.gold) as gold,
    any_value(model.grading) as grading
from asked as own
inner join asked as model using (question_key)
where
    own.run_id = getvariable('rescored_run') and model.run_id = getvariable('like_run')
    and own.question_id in (select unnest(getvariable('rescored_ids')))
    and own.question_id in (select question_id from rescored_answers)
    and own.question_id not in (
        select question_id from rescored_answers where verdict = 'error' and own.error is null
    )
group by own.run_id, own.question_id;

update asked set gold = replaced.gold, grading = replaced.grading
from replaced
where asked.run_id = replaced.run_id and asked.question_id = replaced.question_id;

create or replace temp table answers as
from answers anti join replaced using (run_id, question_id)
union all
select run_id, question_id, method, answer, verdict, branch
from rescored_answers semi join replaced using (run_id, question_id);

create or replace temp table answer_scores as
from answer_scores anti join replaced using (run_id, question_id)
union all by name
from rescored_scores semi join replaced using (run_id, question_id);

create or replace temp table samples as
from samples anti join replaced using (run_id, question_id)
union all
select run_id, question_id, method, variant, score, is_correct, is_wording
from rescored_responses
semi join replaced using (run_id, question_id)
inner join (select distinct run_id, method, is_wording from samples) using (run_id, method);

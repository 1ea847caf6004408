-- One row per run, question and pair of a right and a wrong branch at the same critical token. Only responses to the original question are used.
--   position: The critical token's position in the plain response, from 0.
--   prompt: The rendered chat, followed by the plain response up to the critical token. A run whose tokens were pruned has no pairs.
--   chosen: A continuation of `prompt` that gives a correct answer. It starts with its branch's token.
--   rejected: A continuation of `prompt` that does not give a correct answer. It starts with its branch's token.
with branches as (
    select run_id, question_id, position, text, is_correct from branch_answers where variant = 0
),

chats as (
    select calls.run_id, calls.question_id, attempts.prompt as chat
    from store.calls
    inner join store.attempts using (attempt_id)
    where calls.stage = 'solve' and attempts.prompt is not null
),

starts as (
    select
        run_id,
        question_id,
        forks.position,
        string_agg(case when path.position < forks.position then token else '' end, '' order by path.position)
            as start
    from (select distinct run_id, question_id, position from branches) as forks
    inner join path_tokens as path using (run_id, question_id)
    group by run_id, question_id, forks.position
),

endings as (
    select
        run_id,
        question_id,
        position,
        chat || start as prompt,
        substr(text, length(start) + 1) as ending,
        is_correct
    from branches
    inner join starts using (run_id, question_id, position)
    inner join chats using (run_id, question_id)
    where starts_with(text, start)
)

select run_id, question_id, position, good.prompt, good.ending as chosen, bad.ending as rejected
from endings as good
inner join endings as bad using (run_id, question_id, position)
where good.is_correct and not bad.is_correct

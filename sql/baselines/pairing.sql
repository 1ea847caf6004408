-- One row per set of `asked` (set_name, question_key) and run that gives some of its questions their
-- base answers, in order of use. A null run stands for the questions that no candidate has.
-- $run_ids are the candidates in order of preference, and $set_names the sets that they were run as.
with candidates as (
    select
        unnest($run_ids::varchar[]) as run_id,
        unnest($set_names::varchar[]) as base_set,
        unnest(range(len($run_ids::varchar[]))) as position
),

offered as (
    select
        run_id,
        base_set,
        position,
        questions.question_key,
        asked.set_name is null as has_left_its_set
    from candidates
    inner join store.questions using (run_id)
    left join asked on asked.set_name = base_set and asked.question_key = questions.question_key
),

-- A question that is in two sets may be asked in two ways, so one set's run does not serve the other.
chosen as (
    select
        set_name,
        arg_min(run_id, [(base_set != set_name)::int, position]) as run_id,
        min([(base_set != set_name)::int, position]) as preference
    from asked
    left join offered
        on offered.question_key = asked.question_key and (base_set = set_name or has_left_its_set)
    group by set_name, asked.question_key
)

select set_name, run_id
from chosen
group by set_name, run_id
order by set_name, min(preference)

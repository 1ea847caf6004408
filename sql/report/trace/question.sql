-- One row per run and question: its context, and what the list does not show.
select
    run_id,
    question_id,
    system_turn,
    earlier_turns,
    example_turns,
    passage,
    tools,
    answer_unit,
    file_gold,
    is_excluded,
    correction,
    error,
    extra
from questions
where run_id in $run_ids and question_id in (select unnest($question_ids))
order by run_id, question_id

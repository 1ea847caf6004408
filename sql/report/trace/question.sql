-- One row per question: its context, and what the list does not show.
select
    question_id,
    system_turn,
    earlier_turns,
    example_turns,
    passage,
    answer_unit,
    file_gold,
    is_excluded,
    correction,
    error,
    extra
from questions
where run_id = $run_id and question_id in (select unnest($question_ids))
order by question_id, ordinal

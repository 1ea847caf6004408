-- One row per run and finished question, in the run's order: what the list shows and searches.
select
    run_id,
    question_id,
    final_answers.question,
    kind,
    choices,
    labels,
    initial_answer,
    final_answer,
    final_answers.gold,
    verdict,
    outcome,
    consistency,
    paraphrases,
    is_bound,
    confidence,
    final_answers.error,
    -- The rest that a search looks in.
    concat_ws(
        chr(10),
        system_turn,
        array_to_string(earlier_turns ->> '$[*].content', chr(10)),
        passage,
        array_to_string(extra ->> '$.*', chr(10))
    ) as context
from final_answers
inner join store.questions using (run_id, question_id)
where run_id in $run_ids
order by run_id, ordinal

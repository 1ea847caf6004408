/* What are each label's precision, recall and F1, and their macro averages? */
with answers as (
    select
        method,
        unnest(labels) as label,
        answer,
        -- Where any of several labels will do, the one that was given is the gold.
        if(is_correct, answer, split_part(gold, ' <OR> ', 1)) as gold
    from method_answers
    inner join questions using (run_id, question_id)
    where run_id = (select arg_max(run_id, run_number) from runs) and is_correct is not null
),

marked as (
    select
        method,
        label,
        -- Several options are joined by commas. No answer is a miss, and nobody's false alarm.
        label = gold or label in split(gold, ', ') as is_gold,
        (label = answer or label in split(answer, ', ')) is true as is_given
    from answers
),

counted as (
    select
        method,
        label,
        count_if(is_gold)::bigint as golds,
        count_if(is_given) as given,
        count_if(is_gold and is_given) as hits
    from marked
    group by method, label
    having golds + given > 0
)

select
    method,
    coalesce(label, '(macro average)') as label,
    sum(golds)::bigint as golds,
    avg(hits / greatest(given, 1)) as precision,
    avg(hits / greatest(golds, 1)) as recall,
    avg(2 * hits / (golds + given)) as f1
from counted
group by method, rollup (counted.label)
order by method, counted.label nulls last

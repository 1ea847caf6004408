-- One row per run, question and slice that holds it. The columns are those of the setting `slices`,
-- or else those with 2 to 100 short values that recur. An imported group is sliced by task too, and
-- a set with a few fixed answers by its gold.
with cells as (
    select
        run_id,
        question_id,
        scored_by is not null as is_imported,
        unnest(list_concat(
            list_transform(
                map_entries(extra::map(varchar, varchar)),
                lambda cell: {'column_name': cell.key, 'value': cell.value, 'is_gold': false}
            ),
            case when len(labels) > 0 and coalesce(len(choices), 0) = 0
                then [{'column_name': 'gold', 'value': gold, 'is_gold': true}]
            end
        ), recursive := true)
    from store.questions
)

select run_id, question_id, column_name, value, is_gold
from cells
inner join (
    select run_id, (settings -> 'slices')::varchar[] as named from store.runs
) as chosen using (run_id)
where value != ''
window of_column as (partition by run_id, column_name, is_gold)
qualify
    is_gold
    or (is_imported and column_name = 'task')
    or coalesce(
        list_contains(named, column_name),
        count(distinct value) over of_column between 2 and least(100, count(*) over of_column // 2)
        and median(length(value)) over of_column <= 60
    )

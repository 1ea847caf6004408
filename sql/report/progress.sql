-- One row: how far the run got, why questions failed, how many plain responses were cut off, and
-- how many paraphrases were used in spite of a flag.
with own as (
    select
        count(*) as finished,
        count(error) as failed,
        mode(error order by question_id) as cause,
        count(*) - count(is_correct) as ungraded
    from final_answers
    where run_id = $run_id
),

paths as (
    select count(*) as responses, count(*) filter (finish_reason = 'length') as cut_off
    from responses
    inner join methods using (run_id, method)
    where run_id = $run_id and is_plain
)

select
    *,
    cut_off > responses / 10 as is_often_cut_off,
    (select count(flag) from paraphrases where run_id = $run_id and variant > 0) as flagged
from own, paths

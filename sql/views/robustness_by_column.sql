-- The figures of the view `robustness`, with one row per run, column of the question file and value. The row with a null column_name covers the whole run.
--   column_name: The column of the question file by which questions are grouped. Null in the row for the whole run.
--   value: The value that this row's questions share, as text.
--   questions: How many questions were answered in at least two wordings.
--   left_out: How many finished questions are left out, because they failed or had no usable paraphrase.
--   graded: How many of the questions answered in at least two wordings were scored. The accuracies cover only these.
with wholes_and_parts as (
    select run_id, question_id, null::varchar as column_name, null::varchar as value
    from store.questions
    union all
    select run_id, question_id, cell.key, cell.value
    from (
        select run_id, question_id, unnest(map_entries(extra::map(varchar, varchar))) as cell
        from store.questions
    )
),

counts as (
    select
        run_id,
        column_name,
        value,
        count(paraphrases) as questions,
        count(*) - count(paraphrases) as left_out,
        count(is_original_correct) as graded,
        avg(paraphrases) as mean_paraphrases,
        sum(unanswered) / sum(paraphrases + 1) as unanswered_share,
        count(*) filter (is_original_correct) as originals,
        count(*) filter (is_every_correct) as under_every,
        count(*) filter (is_any_correct) as under_any,
        count(*) filter (len(changed_variants) > 0) as changed,
        avg(paraphrase_accuracy) as share,
        -- A question's paraphrases are right or wrong together more often than by chance. This is
        -- how many independent answers they are worth, from the spread between questions. Two
        -- imagined questions, all right and all wrong, keep a few that agree from counting for more.
        (share * graded + 1) / (graded + 2) as centre,
        (sum(paraphrase_accuracy ** 2) + 1) / (graded + 2) - centre ** 2 as spread,
        graded * centre * (1 - centre) / spread as trials
    from wholes_and_parts
    left join question_robustness using (run_id, question_id)
    group by run_id, column_name, value
    having count(paraphrases) > 0
)

select
    run_id,
    column_name,
    value,
    questions,
    left_out,
    graded,
    mean_paraphrases,
    originals / nullif(graded, 0) as original_accuracy,
    stats.wilson_bound(originals, graded, -1) as original_accuracy_ci_low,
    stats.wilson_bound(originals, graded, 1) as original_accuracy_ci_high,
    share as paraphrase_accuracy,
    stats.wilson_bound(share * trials, trials, -1) as paraphrase_accuracy_ci_low,
    stats.wilson_bound(share * trials, trials, 1) as paraphrase_accuracy_ci_high,
    under_every / nullif(graded, 0) as every_wording_accuracy,
    stats.wilson_bound(under_every, graded, -1) as every_wording_accuracy_ci_low,
    stats.wilson_bound(under_every, graded, 1) as every_wording_accuracy_ci_high,
    under_any / nullif(graded, 0) as any_wording_accuracy,
    stats.wilson_bound(under_any, graded, -1) as any_wording_accuracy_ci_low,
    stats.wilson_bound(under_any, graded, 1) as any_wording_accuracy_ci_high,
    changed / questions as changed_share,
    stats.wilson_bound(changed, questions, -1) as changed_share_ci_low,
    stats.wilson_bound(changed, questions, 1) as changed_share_ci_high,
    unanswered_share
from counts

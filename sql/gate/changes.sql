-- One row per pair of questions and metric. Methods pair by name, and the two main methods whatever
-- their names, since that is what each run was made for. `change` is null if the pair is left out.
with passages as (
    select run_id, count(distinct passage) as passage_count from asked group by run_id
),

mixed as (select run_id from runs where is_mixed and list_contains(getvariable('runs'), run_id)),

paired as (
    select
        -- Later steps can judge many models at once, as the simulations do.
        0 as model,
        gradings.*,
        sets.is_alone,
        sets.margin as own_margin,
        -- Questions on one passage may move together. One or two passages could never show that.
        coalesce(case when passage_count >= 3 then passage end, question_key) as cluster,
        -- Otherwise the figures are shown, and decide nothing.
        not bool_or(is_incomparable or run_id in (from mixed) or base_run_id in (from mixed))
            over (partition by entry, reference) as is_sound
    from gradings
    inner join sets using (entry, run_id)
    inner join passages using (run_id)
),

methods_paired as (
    select
        base.run_id as base_run_id,
        new.run_id,
        base.method as base_method,
        new.method,
        base.is_main and new.is_main as is_main,
        base.is_plain and new.is_plain as is_plain,
        (base.is_main and new.is_main)
        or (base.is_plain and new.is_plain)
        or (base.is_average and new.is_average) as is_gated
    from (select distinct run_id, base_run_id from question_pairs) as compared
    inner join roles as base on base.run_id = compared.base_run_id
    inner join roles as new on new.run_id = compared.run_id
    where base.method = new.method or is_gated
),

-- Joined apart, or the planner may first match both sides' scores on their name alone.
new_scores as materialized (
    select
        paired.* exclude (question_id, base_question_id),
        methods_paired.* exclude (run_id, base_run_id),
        means.name,
        means as new
    from paired
    inner join methods_paired using (run_id, base_run_id)
    inner join means using (run_id, method, question_key)
    where is_gated or name is null
),

scored as (
    select
        own.* exclude (new),
        true as is_score,
        concat(
            coalesce(new.name, 'accuracy'),
            case when list_contains(getvariable('taken_names'), new.name) then ' [score]' end,
            case when not is_main then ' (' || new.method || ')' end
        ) as metric,
        -- Where the base could not be scored by a corrected gold, an unchanged answer scores as now.
        has_other_gold and base.answers = new.answers
            and new.answers[1] is not null as is_unchanged,
        case when is_unchanged then new.score else base.score end as base_value,
        new.score as new_value,
        -- Thirds would otherwise leave a trace of rounding where they cancel.
        case when (is_unchanged or not has_other_gold) and has_other_grading = is_incomparable
            then round(new_value - base_value, 9)
        end as change,
        change + new.best_score - new.score as best_change,
        new.wrong - base.wrong as more_wrong,
        new.unparsed - base.unparsed as more_unparsed,
        new.truncated - base.truncated as more_truncated,
        new.refused - base.refused as more_refused,
        new.errors - base.errors as more_errors,
        case when change < 0 then base.best_id else base.worst_id end as base_question_id,
        case when change < 0 then new.worst_id else new.best_id end as question_id
    from new_scores as own
    inner join means as base
        on
            (base.run_id, base.method, base.question_key)
                = (base_run_id, base_method, own.question_key)
            and base.name is not distinct from own.name
),

measured as (
    select
        paired.*,
        metric,
        false as is_score,
        false as is_main,
        metric in (select unnest(json_keys(getvariable('limits')))) as is_gated,
        base.amount as base_value,
        new.amount as new_value,
        round(new_value - base_value, 9) as change
    from paired
    inner join measures as new using (run_id, question_key)
    inner join measures as base using (question_key, metric)
    where base.run_id = base_run_id and reference = 'baseline'
),

-- An invalid paraphrase is wrong in both runs, so with 30% of them an honest gain keeps only 70%.
reworded as (
    select
        paired.*,
        'reworded_gain' as metric,
        false as is_score,
        false as is_main,
        false as is_gated,
        as_written as base_value,
        reworded as new_value,
        round(reworded - as_written, 9) as change,
        reworded - 0.7 * as_written as best_change
    from paired
    inner join gains using (entry, question_key)
    where reference = 'baseline'
)

select * from scored
union all by name
select * from measured
union all by name
select * from reworded

-- One row per set: what is known of its runs and their questions, apart from the tests.
with own as (
    select
        run_id,
        count(*) as questions,
        avg(score) as accuracy,
        sum(score) as correct,
        avg(unparsed + truncated + refused) as unanswered_share,
        bool_or(is_main) as is_main
    from means
    inner join roles using (run_id, method)
    where name is null and (is_main or is_plain)
    group by run_id, method
),

scored as (
    select
        run_id,
        any_value(questions) filter (is_main) as questions,
        any_value(accuracy) filter (is_main) as accuracy,
        max(unanswered_share) as unanswered_share,
        min(correct) = 0 as is_all_wrong
    from own
    group by run_id
),

compared as (
    select
        entry,
        count(distinct question_key) filter (change is not null) as compared,
        count(distinct question_key) filter (
            (entry, question_key) in (select (entry, question_key) from freshness
                where not is_rerun)
        ) as cached
    from changes
    where
        is_score and is_main
        and (reference = 'baseline' or reference != 'partial night' and is_sound)
    group by entry
),

graded as (
    select
        entry,
        min({'base': base_grading, 'new': new_grading, 'run_id': base_run_id}) as other_grading
    from gradings
    where is_incomparable and reference = 'baseline'
    group by entry
),

sides as (
    select entry, run_id, 0 as position from sets
    union all
    select entry, run_id, position + 1 from bases where reference = 'baseline'
),

states as (
    select
        entry,
        arg_min(run_id, position) filter (is_mixed) as mixed_run_id,
        arg_min(run_id, position)
            filter (status not in ('complete', 'sampled')) as unfinished_run_id,
        bool_or(status = 'sampled' and position = 0) as is_sample,
        bool_or(position > 0) as has_base_runs,
        bool_or(run_id in (select run_id from scored)) as has_scores
    from sides
    inner join runs using (run_id)
    group by entry
),

failed as (
    select
        run_id,
        count(*) as finished,
        -- A grading error names its question already.
        arg_min(question_id || ': ' || replace(error, 'Question ' || question_id || ': ', ''), ordinal)
            as first_error
    from asked
    group by run_id
)

select
    sets.*,
    states.* exclude (entry),
    other_grading,
    coalesce(finished, 0) as finished,
    first_error,
    coalesce(scored.questions, 0) as questions,
    accuracy,
    case when unanswered_share > 0.25 then unanswered_share end as unanswered_share,
    is_all_wrong,
    coalesce(compared, 0) as compared,
    coalesce(cached, 0) as cached,
    left_out.questions as base_questions,
    left_out.missing,
    stored_base_accuracy,
    entry in (from clear_gains) as has_gained
from sets
inner join states using (entry)
left join scored using (run_id)
left join failed using (run_id)
left join compared using (entry)
left join graded using (entry)
left join left_out using (entry)
left join spoiled using (entry)

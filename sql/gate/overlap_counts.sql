-- One row per set, and one with no entry for all of them: how far the two sides cover the same
-- ground, in distinct questions. Partial nights are not counted.
with keys as (select distinct run_id, question_key from asked),

paired as (
    select * from gradings where reference != 'partial night'
    qualify row_number() over (partition by entry, question_key order by reference) = 1
),

scored as (
    select entry, question_key, bool_or(change is not null) as is_compared
    from changes
    where is_score and is_main and reference != 'partial night'
    group by entry, question_key
),

wordings as (
    select run_id, question_id, list(text order by variant) as texts
    from store.paraphrases
    where list_contains(getvariable('runs'), run_id) and variant is not null
    group by run_id, question_id
),

facts as (
    select
        sets.entry,
        question_key,
        paired.run_id is not null as is_shared,
        paired.ordinal,
        paired.question_id,
        is_compared,
        (sets.entry, question_key) in (select (entry, question_key) from other_golds)
            as has_other_gold,
        (sets.entry, question_key) in (select (entry, question_key) from freshness) as is_reused,
        base.texts != new.texts as has_other_paraphrases
    from sets
    inner join keys using (run_id)
    left join paired using (entry, run_id, question_key)
    left join scored using (entry, question_key)
    left join wordings as new using (run_id, question_id)
    left join wordings as base on base.run_id = base_run_id and base.question_id = base_question_id
),

dropped as (
    select entry, count(distinct question_key) as only_in_base
    from bases
    inner join keys using (run_id)
    anti join question_pairs using (question_key)
    where reference = 'baseline'
    group by rollup (entry)
),

counts as (
    select
        entry,
        count(*) filter (is_shared) as shared,
        count(*) filter (not is_shared) as only_in_new,
        count(*) filter (is_shared and is_compared is null) as without_gold,
        count(*) filter (not is_compared) as regraded,
        coalesce(list(question_id order by ordinal) filter (has_other_gold), []) as other_gold_ids,
        count(*) filter (has_other_paraphrases) as other_paraphrases,
        count(*) filter (is_reused) as reused_paths
    from facts
    group by rollup (entry)
)

select
    subjects.entry,
    coalesce(shared, 0) as shared,
    coalesce(only_in_base, 0) as only_in_base,
    coalesce(only_in_new, 0) as only_in_new,
    coalesce(without_gold, 0) as without_gold,
    coalesce(regraded, 0) as regraded,
    coalesce(other_gold_ids, []) as other_gold_ids,
    coalesce(other_paraphrases, 0) as other_paraphrases,
    coalesce(reused_paths, 0) as reused_paths
from (select entry from sets union all select null) as subjects
left join counts on counts.entry is not distinct from subjects.entry
left join dropped on dropped.entry is not distinct from subjects.entry

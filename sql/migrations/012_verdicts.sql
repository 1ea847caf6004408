-- What a night said of each entry. A resumed night adds rows, and the newest counts. Runs are
-- described as well as named, so that a verdict outlives them. sql/views/verdicts.sql has the rest.
create table store.night_verdicts (
    suite varchar not null,
    night varchar not null,
    entry varchar not null,
    decided_at timestamptz not null,
    status varchar not null,
    headline varchar not null,
    message varchar not null,
    gate varchar,
    run_id varchar,
    tag varchar,
    model varchar,
    baseline_run_id varchar,
    baseline_tag varchar,
    baseline_model varchar,
    alpha double,
    margin double,
    -- The questions that were compared and left out, in words.
    coverage varchar,
    -- The rows of sql/compare/figures.sql.
    methods json not null,
    drift varchar,
    drift_message varchar,
    is_drift_gated boolean,
    -- Plain lines under their headings.
    evidence json not null
);

-- Earlier nights stored no verdict. This is the rule that they were judged by, as it was.
insert into store.night_verdicts by name
with nights as (
    select * from store.runs
    where suite_entry is not null and parent_run_id is null and finished_at is not null
),

answers as (
    select
        run_id,
        method,
        question_key,
        is_correct,
        row_number() over (partition by run_id, method, question_key order by question_id) as repeat
    from store.questions
    inner join store.verdicts using (run_id, question_id)
    where is_correct is not null
),

flips as (
    select
        nights.run_id,
        count(*) filter (own.is_correct > base.is_correct) as fixed,
        count(*) filter (own.is_correct < base.is_correct) as broken
    from nights
    inner join answers as own using (run_id)
    inner join answers as base using (method, question_key, repeat)
    where
        base.run_id = nights.gate_run_id
        and method in ('cot', 'ppcv', nights.settings ->> 'method')
    group by nights.run_id, method
),

tests as (
    select
        run_id,
        min(case when broken <= fixed then 1 else 2 * list_sum([
            exp(
                lgamma(fixed + broken + 1) - lgamma(k + 1) - lgamma(fixed + broken - k + 1)
                - (fixed + broken) * ln(2)
            )
            for k in range(least(fixed, broken) + 1)
        ]) end) as p_value
    from flips
    group by run_id
),

drifts as (
    select
        run_id,
        case
            when bool_or(is_changed) then 'changed'
            when bool_and(is_settled and is_changed is not null) then 'unchanged'
            else 'inconclusive'
        end as drift
    from (
        select * from store.drift_checks
        qualify checked_at = max(checked_at) over (partition by run_id)
    )
    inner join store.drift_verdicts using (check_id)
    group by run_id
),

gated as (
    select
        nights.*,
        drift,
        case
            when status != 'complete' then 'incomplete'
            when coalesce(gate_run_id, run_id) = run_id then 'baseline'
            when p_value < gate_alpha then 'regression'
            when p_value is not null then 'pass'
        end as gate
    from nights
    left join tests using (run_id)
    left join drifts using (run_id)
)

select
    own.suite,
    split_part(coalesce(own.settings ->> 'tag', own.tag), '@', -1) as night,
    own.suite_entry as entry,
    own.finished_at as decided_at,
    case
        when gate = 'regression' then 'regression'
        when own.status = 'partial' then 'failure'
        when gate = 'incomplete' then 'outage'
        -- Whether the suite failed on drift was not stored.
        when gate = 'baseline' or (gate = 'pass' and coalesce(drift, 'unchanged') = 'unchanged')
            then 'success'
        else 'unknown'
    end as status,
    case gate
        when 'regression' then 'Regression'
        when 'incomplete' then 'Incomplete'
        when 'baseline' then 'Baseline'
        when 'pass' then 'No significant drop'
        else 'Unknown'
    end as headline,
    case gate
        when 'incomplete' then concat('The run is ', own.status, '. ', own.message)
        when 'baseline' then 'This run is the baseline for later nights.'
        when 'regression' then concat('Release ', own.release, ' found a significant drop.')
        when 'pass' then concat(
            'Release ', own.release, ' found no significant drop, which does not rule one out.'
        )
        else concat('Release ', own.release, ' stored no verdict, and nothing is left to compare.')
    end as message,
    gate,
    own.run_id,
    own.tag,
    own.model,
    nullif(own.gate_run_id, own.run_id) as baseline_run_id,
    base.tag as baseline_tag,
    base.model as baseline_model,
    own.gate_alpha as alpha,
    '[]' as methods,
    drift,
    '{}' as evidence
from gated as own
left join store.runs as base on base.run_id = nullif(own.gate_run_id, own.run_id)
where own.suite is not null and own.tag is not null;

insert into store.night_verdicts by name
select
    suite,
    night,
    suite as entry,
    started_at as decided_at,
    'unknown' as status,
    'Unknown' as headline,
    'No run of this night is stored: none could start, or they were pruned.' as message,
    '[]' as methods,
    '{}' as evidence
from store.nights
anti join store.night_verdicts using (suite, night)
where state != 'running';

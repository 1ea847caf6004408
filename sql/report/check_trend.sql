-- One row per night of $nights up to $night, and check of one of $subjects: its mean.
-- Before a check's first night stands the mean of that night's baseline.
with own as (
    select *, list_position($nights, night) as place
    from checks
    where suite = $suite and night in $nights and place <= list_position($nights, $night)
),

points as (
    select model, subject, metric, is_score, night, place, new_mean as mean from own
    union all
    select model, subject, metric, is_score, null, 0, arg_min(base_mean, place) from own group by all
)

select
    model,
    subject,
    metric,
    night,
    -- Tokens and seconds have no scale of their own.
    case when is_score then mean else mean / nullif(max(mean) over (partition by model, subject, metric), 0) end as score,
    false as is_sample
from points
where subject in $subjects
order by place

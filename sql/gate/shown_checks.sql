-- One row per subject and metric, the worst first: the baseline's, unless another reference is worse.
-- Methods that are not gated are left to method_figures.
select
    position, subject, scope, entry, column_name, value, metric, is_score, reference, questions,
    base_mean, new_mean, difference, ci_low, ci_high, p_value,
    case when is_gated then level end as level,
    margin, ratio_limit, broken, fixed, is_gated and is_sound as is_gated, finding, gate
from ranked
where (ranked.is_gated or scope = 'slice' or not is_score)
    and (reference != 'partial night' or gate != 'pass')
qualify row_number() over (
    partition by subject, metric
    order by list_position(['regression', 'inconclusive', 'pass'], gate), reference != 'baseline'
) = 1
order by position

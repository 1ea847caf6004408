-- One row per row of ranked, as a Check. Methods that are not gated are left to method_figures.
select
    position, subject, scope, entry, column_name, value, metric, is_score, reference, questions,
    base_mean, new_mean, difference, ci_low, ci_high, p_value,
    case when is_gated then level end as level,
    margin, ratio_limit, broken, fixed, is_gated and is_sound as is_gated, finding, gate
from ranked
where ranked.is_gated or scope = 'slice' or not is_score

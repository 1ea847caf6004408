-- One row per subject and metric, the worst first. Of several references it shows the worst, and
-- else the one that decided the verdict.
select *
from all_checks
where reference != 'partial night' or gate != 'pass'
qualify row_number() over (
    partition by subject, metric
    order by
        list_position(['regression', 'inconclusive', 'pass'], gate),
        reference != (select arg_min(reference, position) from all_checks where gate != 'pass'),
        reference != 'baseline'
) = 1
order by position

-- One row per row of findings, numbered from the worst, with its name and what would settle it.
select
    *,
    case
        when scope = 'all' then 'all sets'
        else concat_ws(': ', if(is_alone, null, entry), column_name || '=' || value)
    end as subject,
    row_number() over (
        order by
            list_position(['regression', 'inconclusive', 'pass'], gate),
            gate != 'pass' and scope != 'all',
            gate = 'inconclusive' and finding = 'too few questions',
            not is_score,
            gate = 'regression' and name is not null,
            gate != 'pass' and reference != 'baseline',
            -- The drop that is certain, then the one that was seen. A measure counts by its ratio.
            if(is_score, least(round(ci_high, 9), 0), -difference / greatest(base_mean, 1e-9)),
            round(difference, 9),
            not is_main,
            entry, column_name, value, metric, reference
    ) as position,
    -- A question's variance, as the interval has it.
    ((difference - ci_low) / stats.z95()) ** 2 * (questions + 2) as variance,
    -- If further questions flip as these did, about so many give a pass, and so many a regression.
    case when margin + difference > 0
        then stats.z95() ** 2 * variance / (margin + difference) ** 2
    end as to_pass,
    case when difference < 0
        then stats.z_of_p(level) ** 2 * (1 + variance / difference ** 2) - 2 / difference
    end as to_fail,
    case when gate = 'inconclusive' and finding in ('too few questions', 'likely drop', 'collapsed')
        then ceil(greatest(1.1 * questions, least(to_pass, to_fail)))::bigint
    end as questions_to_settle
from findings

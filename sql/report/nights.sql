-- One row per night of a suite, the oldest first, with the seconds since the night before it.
select
    night,
    max(decided_at) as ended_at,
    epoch(max(decided_at)) - lag(epoch(max(decided_at))) over (order by min(decided_at)) as seconds
from verdicts
where suite = $suite
group by night
order by min(decided_at)

/* What share of paraphrases is kept, and why are the others rejected? */
select
    coalesce(rejection, 'kept') as fate,
    count(*) as attempts,
    count(*) / sum(count(*)) over () as share
from paraphrases
where run_id = (select arg_max(run_id, run_number) from runs)
group by fate
order by attempts desc, fate

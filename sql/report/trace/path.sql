-- One row per run, question and position of the path, with the paraphrase that disagrees most there.
-- Where a server was not asked for the top token, delta is at most 1 - 2p: that is delta_limit.
with strongest as (
    select
        run_id,
        question_id,
        position,
        max(delta) filter (is_mismatch) as delta,
        arg_max(variant, [delta, -variant]) filter (is_mismatch) as variant,
        arg_max(top_token, [delta, -variant]) filter (is_mismatch) as top_token,
        max(1 - 2 * coalesce(expected_probability, 0)) filter (delta is null) as delta_limit
    from probes
    where run_id in $run_ids and question_id in (select unnest($question_ids))
    group by run_id, question_id, position
)

select
    run_id,
    question_id,
    position,
    token,
    probability,
    delta,
    variant,
    top_token,
    strongest.position is not null as is_probed,
    case when delta is null or delta_limit > delta then nullif(greatest(delta_limit, 0), 0) end
        as delta_limit
from path_tokens
left join strongest using (run_id, question_id, position)
where run_id in $run_ids and question_id in (select unnest($question_ids))
order by run_id, question_id, position

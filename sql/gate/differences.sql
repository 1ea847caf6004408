-- One row per set and fact or setting in which its run differs from its base. Values are JSON.
with recursive sides as (
    select entry, 'base' as side, base_run_id as run_id from base_runs
    union all
    select entry, 'new', run_id from base_runs
),

described as (
    select
        {'entry': entry, 'side': side} as owner,
        json_object(
            'model', model,
            -- A database issues its own ids, so an imported run's says nothing.
            'model_id', if(bool_and(has_canaries) over (partition by entry), model_id, null),
            'model_revision', model_revision,
            'engine', engine,
            'dataset', dataset,
            'dataset_revision', dataset_revision,
            'grader_version', grader_version,
            'rule_version', rule_version,
            'release', release
        ) as facts,
        -- Runs of the first release have no such record, which is no difference.
        case when bool_and(coalesce(served_name, dtype) is not null) over (partition by entry)
            then json_object(
            'served_name', served_name,
            'dtype', dtype,
            'quantization', quantization,
            'server_version', server_version,
            'server_fingerprint', server_fingerprint
        ) end as served,
        -- A setting that a run's release did not have counts as its default. A null removes its
        -- key: these only say where and how a run is kept.
        json_merge_patch(
            getvariable('defaults'),
            settings,
            '{"db": null, "tag": null, "model": null, "fresh": null}'
        ) as settings
    from sides
    inner join runs using (run_id)
    left join (select model_id, json_array_length(canaries) > 0 as has_canaries from store.models)
        using (model_id)
),

tree as (
    select owner, 0 as section, key as name, value, type from described, json_each(facts)
    union all
    select owner, 0 as section, key as name, value, type from described, json_each(served)
    union all
    select owner, 1 as section, key as name, value, type from described, json_each(settings)
),

nodes as (
    from tree
    union all
    select nodes.owner, nodes.section, nodes.name || '.' || child.key, child.value, child.type
    from nodes, json_each(nodes.value) as child
    where nodes.type = 'OBJECT'
),

leaves as (from nodes where type not in ('OBJECT', 'NULL'))

select
    name,
    any_value(value::varchar) filter (owner.side = 'base') as base,
    any_value(value::varchar) filter (owner.side = 'new') as new,
    owner.entry
from leaves
group by owner.entry, section, name
having base is distinct from new
order by owner.entry, section, name

-- One row per set, reference and run to compare it with, from the variable `bases`.
select unnest(from_json(
    getvariable('bases'),
    '[{"entry": "varchar", "reference": "varchar", "run_id": "varchar", "position": "integer"}]'
), recursive := true)

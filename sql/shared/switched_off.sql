-- One row per run whose plain decoding was switched off on purpose: its main method scores the
-- options, and max_tokens leaves no room for a response. Nothing is gated on it or measured against it.
select run_id, plain.method
from store.methods as plain
inner join store.methods as main using (run_id)
inner join store.runs using (run_id)
where
    plain.is_plain and main.is_main and main.rule = 'likelihood'
    and (runs.settings ->> 'max_tokens')::integer <= 8

"""Many nights at once through the gate's own tests, sql/gate/figures.sql and findings.sql."""

import duckdb
import numpy as np
import polars as pl

from ppcv.core.gate import Rules
from ppcv.core.gate.outcomes import TESTING, variables_of
from ppcv.core.store.steps import Steps
from ppcv.core.store.views import read_sql

# Each night is one model. A second method is plain decoding.
_INPUTS = """
create view changes as
select
    model, 'baseline' as reference, entry::varchar as entry, question_key, cluster,
    place = 0 as is_main, if(is_main, getvariable('main'), 'cot') as method, method as base_method,
    if(is_main, 'accuracy', 'accuracy (cot)') as metric, null::varchar as name, true as is_score,
    true as is_gated, true as is_sound, sets = 1 as is_alone, null::double as own_margin,
    base_value, change, change as best_change, 0 as more_wrong
from drawn;
create table members as
select distinct entry::varchar as entry, question_key, 'topic' as column_name, topic as value,
    false as is_gold
from drawn where topic is not null;
create table gaps (entry varchar, reference varchar, gap double);
"""
_GATES = """
select arg_min(gate, list_position(['regression', 'inconclusive', 'pass'], gate))
from findings group by model order by model
"""


def simulated_gates(base, new, *, sets=1, topics=None, passage_size=1, main="ppcv", **rules):
    """Each night's verdict. `base` and `new` are scores by night, method and question."""
    nights, methods, questions = (axis.ravel() for axis in np.indices(base.shape))
    drawn = pl.DataFrame(
        {"model": nights, "place": methods, "question_key": questions}
        | {"entry": questions * sets // base.shape[2], "cluster": questions // passage_size}
        | {"base_value": base.ravel() * 1.0, "change": new.ravel() * 1.0 - base.ravel()}
    ).with_columns(sets=sets, topic=pl.col("question_key") // passage_size % pl.lit(topics, int))
    with duckdb.connect(config={"threads": 1}) as connection:
        steps = Steps(connection, "gate")
        steps.add_frames(drawn=drawn)
        steps.set_variables(**variables_of(Rules(**rules)), main=main)
        connection.execute(f"{read_sql('statistics.sql')}; {_INPUTS}")
        steps.run(*TESTING)
        return np.array([gate for (gate,) in connection.sql(_GATES).fetchall()])

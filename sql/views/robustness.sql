-- One row per run of paraphrase-vote or all-wordings: how much its greedy answers depend on the wording.
--   questions: Questions answered in two wordings or more.
--   left_out: Other finished questions: they failed, or had no usable paraphrase.
--   graded: How many of the questions have a gold. The accuracies cover only these.
select * exclude (column_name, value)
from robustness_by_column
where column_name is null

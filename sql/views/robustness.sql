-- One row per run of paraphrase-vote: how much its greedy answers depend on the wording.
--   questions: Questions answered in two wordings or more.
--   left_out: Other finished questions: they failed, or had no usable paraphrase.
--   graded: Of the questions, those with a gold answer, which the accuracies cover.
select * exclude (column_name, value)
from robustness_by_column
where column_name is null

-- One row per run of paraphrase-vote or all-wordings: how much its greedy answers depend on the wording.
--   questions: How many questions were answered in at least two wordings.
--   left_out: How many finished questions are left out, because they failed or had no usable paraphrase.
--   graded: How many of the questions answered in at least two wordings were scored. The accuracies cover only these.
select * exclude (column_name, value)
from robustness_by_column
where column_name is null

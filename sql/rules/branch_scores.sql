-- One row per run, question, method and branch: its consistency, as the run itself weighs it.
select * replace (weight::bigint as weight, max_weight::bigint as max_weight)
from shared.consistencies
where paraphrases is null

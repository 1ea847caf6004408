-- One row per run that has a greedy response to every wording of its questions: the method that made them.
select run_id, max(method) as method
from store.methods
where budget = 'paraphrases' or method = 'all-wordings'
group by run_id

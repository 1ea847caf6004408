-- One row per run and method.
--   rule: How it picks its answer: path, vote, weighted_vote, consistency, user, or its own file's name.
--   budget: The setting that controls its cost: samples, paraphrases or top_k. Null if none does.
--   stages: The stages that it needs. Their tokens count as its own.
--   is_plain: It is plain decoding, which the others are measured against.
--   is_main: It is the run's --method, whose answers are the final ones.
--   has_grid: Its branches are those of the views branch_answers, branch_grid and branch_consistency.
--   stops_early: A question may use less than the budget.
select * from store.methods

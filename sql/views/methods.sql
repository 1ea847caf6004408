-- One row per run and method.
--   rule: How the method picks its answer: path (it takes the plain response's), vote, weighted_vote, consistency (PPCV's rule), user (your own rule), or the name of the method's own rule file.
--   budget: The name of the setting that controls the method's cost: samples, paraphrases or top_k. Null if none does.
--   stages: The stages that the method needs. Their tokens count towards its cost.
--   is_plain: True if the method is plain decoding, which the other methods are compared with.
--   is_main: True if this is the run's --method, which gives the final answers.
--   has_grid: True if the views branch_answers, branch_grid and branch_consistency show this method's branches.
--   stops_early: True if the method may finish a question without using its whole budget of samples or paraphrases.
select * from store.methods

-- How a question is asked and graded. Until now, one with no options was graded as a sum.
alter table store.questions add column kind varchar;
alter table store.questions add column is_multi_select boolean;

update store.questions
set kind = case when len(choices) > 0 then 'choice' else 'math' end, is_multi_select = false;

-- What is sent with a question and held fixed; null where there is none.
-- Turns are lists of {role, content}.
alter table store.questions add column system_turn varchar;
alter table store.questions add column earlier_turns json;
alter table store.questions add column passage varchar;
alter table store.questions add column unit varchar;
alter table store.questions add column template_values json;
alter table store.questions add column example_turns json;

-- The file's columns that are not in `extra`, as the file has them. It holds the gold.
alter table store.questions add column used_columns json;

-- All named scores, the main one first. Null in rows of earlier releases, which had only that one.
alter table store.responses add column scores struct(name varchar, value double)[];
alter table store.verdicts add column scores struct(name varchar, value double)[];

-- Set where a response is an option whose likelihood was measured, and not generated text.
alter table store.responses add column option_label varchar;

update store.responses set option_label = answer where method = 'likelihood';

-- The tools that the model is offered, in OpenAI's layout.
alter table store.questions add column tools json;

-- Whether a gold, a scorer or a rubric scores it. Null in rows of earlier releases and of imports.
alter table store.questions add column is_scored boolean;

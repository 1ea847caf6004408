-- What a server said of itself, and how steady its canaries were.

alter table store.models add column served json;
alter table store.models add column noise double;

alter table store.runs add column served json;
alter table store.runs add column canary_distance double;
alter table store.runs add column canary_tolerance double;

-- The usage that a chat endpoint reported. Other engines' tokens are counted from their ids.
alter table store.attempts add column prompt_tokens integer;
alter table store.attempts add column generated_tokens integer;

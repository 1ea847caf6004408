-- Another harness's log may not say how a response ended, or how long it was.
alter table store.responses alter column finish_reason drop not null;
alter table store.responses alter column generated_tokens drop not null;

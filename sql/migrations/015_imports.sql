-- Another harness's log may not say how a response ended.
alter table store.responses alter column finish_reason drop not null;

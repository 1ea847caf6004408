-- The file that a night's suite was read from. A suite that another file still has was not renamed.
alter table store.nights add column config varchar;

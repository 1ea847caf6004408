-- One row per reason for a verdict, the worst first, with its gate and the night's status.
select reason, gate, status, row_number() over () as severity
from (
    values
    ('significant drop', 'regression', 'regression'),
    ('over limit', 'regression', 'regression'),
    ('suite regressed', 'regression', 'regression'),
    ('sets stopped', 'incomplete', 'failure'),
    ('mixed', 'incomplete', 'failure'),
    ('incomplete', 'incomplete', 'failure'),
    ('graded differently', 'incomparable', 'failure'),
    ('nothing shared', 'incomparable', 'failure'),
    ('not asked', 'inconclusive', 'inconclusive'),
    ('questions left out', 'inconclusive', 'inconclusive'),
    ('base spoiled', 'inconclusive', 'inconclusive'),
    ('likely drop', 'inconclusive', 'inconclusive'),
    ('collapsed', 'inconclusive', 'inconclusive'),
    ('near limit', 'inconclusive', 'inconclusive'),
    ('nothing to lose', 'inconclusive', 'inconclusive'),
    ('new questions', 'inconclusive', 'inconclusive'),
    ('too few questions', 'inconclusive', 'inconclusive'),
    ('limit not measured', 'inconclusive', 'inconclusive'),
    ('reference broken', 'inconclusive', 'inconclusive'),
    ('unfit', 'inconclusive', 'inconclusive'),
    ('suite unsettled', 'inconclusive', 'inconclusive'),
    ('no golds', 'incomparable', 'inconclusive'),
    ('no baseline', 'baseline', 'inconclusive'),
    ('within margin', 'pass', 'success'),
    ('none broke', 'pass', 'success'),
    ('with suite', 'pass', 'success'),
    ('first run', 'baseline', 'success'),
    ('reference', 'baseline', 'success'),
    ('only drift', 'incomparable', 'success')
) as listed (reason, gate, status)

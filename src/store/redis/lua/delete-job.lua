#!lua flags=allow-oom
-- Deletes the remaining keys of an expired job.
-- Keys: job:JOB, pages:JOB, seen:JOB, lanes:JOB, skips:JOB, rows:JOB, jobs:ACCOUNT, expiry; addQuotaUsage
-- Arguments: jobId
-- Reply: nil
local job = openJob(args.jobId)
if job.account then
  runCommand('ZREM', 'jobs:' .. job.account, encodeJobCursor(args.jobId, job.createdAt))
  addQuotaUsage('queue', job.account, -job.queueBytes)
end
for _, keyType in ipairs({ 'job:', 'pages:', 'seen:', 'lanes:', 'skips:', 'rows:' }) do
  runCommand('UNLINK', keyType .. args.jobId)
end
runCommand('ZREM', 'expiry', args.jobId)

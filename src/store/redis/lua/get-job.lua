#!lua flags=no-writes
-- Reads a consistent snapshot of a job.
-- Keys: job:JOB, skips:JOB, rows:JOB, expiry
-- Arguments: jobId
-- Reply: {fields, skipCounts, rowCount}, or nil if the job is unknown or has expired
local jobFields = runCommand('HGETALL', 'job:' .. args.jobId)
if #jobFields == 0 then return end
local expiresAt = runCommand('ZSCORE', 'expiry', args.jobId)
if expiresAt and tonumber(expiresAt) <= getNowMs() then return end
return { jobFields, runCommand('HGETALL', 'skips:' .. args.jobId), runCommand('LLEN', 'rows:' .. args.jobId) }

#!lua
-- Creates an open job unless `jobId` exists. The job expires after `retentionMs` unless it is started.
-- Keys: job:JOB, jobs:ACCOUNT, expiry
-- Arguments: jobId, account, keyId, spec, secrets, maxPages, maxWaiting, concurrency, retentionMs
-- Reply: 1, or 0 if the id exists
local jobKey = 'job:' .. args.jobId
if runCommand('EXISTS', jobKey) == 1 then return 0 end
runCommand('HSET', jobKey, 'id', args.jobId, 'account', args.account, 'keyId', args.keyId, 'spec', args.spec,
  'secrets', args.secrets, 'maxPages', args.maxPages, 'maxWaiting', args.maxWaiting, 'concurrency', args.concurrency,
  'keepMs', args.retentionMs, 'status', 'open', 'createdAt', getNowMs())
runCommand('ZADD', 'expiry', getNowMs() + args.retentionMs, args.jobId)
runCommand('ZADD', 'jobs:' .. args.account, 0, encodeJobCursor(args.jobId, getNowMs()))
return 1

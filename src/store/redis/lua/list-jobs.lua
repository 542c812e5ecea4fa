#!lua flags=no-writes
-- Examines up to 500 of an account's jobs that precede `cursor`, newest first, until `limit` of them match.
-- Keys: jobs:ACCOUNT, job:JOB
-- Arguments: account, limit, status (optional), cursor (optional)
-- Reply: {jobIds, the cursor of the last examined job}, without a cursor if no job precedes `cursor`
local start = args.cursor and '(' .. args.cursor or '+'
local jobIds = {}
local lastCursor
for _, cursor in ipairs(runCommand('ZRANGE', 'jobs:' .. args.account, start, '-', 'BYLEX', 'REV', 'LIMIT', 0, 500)) do
  lastCursor = cursor
  local jobId = cursor:match('^%d+_(.*)$')
  local status = runCommand('HGET', 'job:' .. jobId, 'status')
  if status ~= 'open' and status == (args.status or status) then jobIds[#jobIds + 1] = jobId end
  if #jobIds == args.limit then break end
end
return { jobIds, lastCursor }

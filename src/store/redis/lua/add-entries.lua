#!lua
-- Adds entries to a job's frontier, deduplicated by key. A value in 'seen:JOB' is 'q' and the sort key for a queued
-- page, 's' and the reason for a skipped key, or 'o' and the owner for a claimed dedupe key.
-- Keys: job:JOB, pages:JOB, seen:JOB, skips:JOB, expiry; markJobRunning, addHostQueue, completeOrActivateJob,
--   addQuotaUsage, endJob
-- Arguments: jobId; entries, each {key, host, rank, reservedCredits, data, bytes, counter (optional)} or {key, skipReason};
--   skippedEntryBytes, budgetBytes; reopenSecrets (optional), which restarts a completed job
-- Reply: 'added', 'full' (the frontier is now at maxWaiting) or 'ended' (also if the job failed with 'queue_full')
local jobId = args.jobId
local job = openJob(jobId)
if args.reopenSecrets and job.status == 'completed' and tonumber(runCommand('ZSCORE', 'expiry', jobId)) > getNowMs() then
  markJobRunning(jobId)
  job.secrets = args.reopenSecrets
end
if not isOpenOrRunning(job) then return 'ended' end

local requiredBytes = 0
for _, entry in ipairs(args.entries) do requiredBytes = requiredBytes + (entry.bytes or args.skippedEntryBytes) end
if not isWithinQuota('queue', job.account, requiredBytes, args.budgetBytes) then
  endJob(jobId, 'failed', 'queue_full')
  return 'ended'
end

-- Runs a variadic command on up to 1,000 of `values` at a time, since `unpack` is limited by the size of the Lua stack.
-- Passes each value and its element of the reply to `onReply`.
local function runBatched(command, key, values, onReply)
  for first = 1, #values, 1000 do
    local reply = runCommand(command, key, unpack(values, first, math.min(first + 999, #values)))
    for index, element in ipairs(onReply and reply or {}) do onReply(values[first + index - 1], element) end
  end
end

local hasHostQueue = {}
local addedBytes = 0
-- The reads and writes of all entries are batched into a few commands.
local entryKeys = {}
for index, entry in ipairs(args.entries) do entryKeys[index] = entry.key end
local seenValues = {}
runBatched('HMGET', 'seen:' .. jobId, entryKeys, function(key, value) seenValues[key] = value end)
local newSeenFields = {}
local newPages = {}

local function setSeenValue(key, value)
  seenValues[key] = value
  newSeenFields[#newSeenFields + 1] = key
  newSeenFields[#newSeenFields + 1] = value
end

local function saveNewPages()
  runBatched('ZADD', 'pages:' .. jobId, newPages)
  newPages = {}
end

local function enqueuePage(entry)
  job.added = job.added + 1
  entry.sortKey = string.format('%06d%08x', entry.rank, job.added)
  entry.stalledCount = 0
  newPages[#newPages + 1] = 0
  newPages[#newPages + 1] = encodePage(entry)
  setSeenValue(entry.key, 'q' .. entry.sortKey)
  if not hasHostQueue[entry.host] then addHostQueue(jobId, entry.host) end
  hasHostQueue[entry.host] = true
end

for _, entry in ipairs(args.entries) do
  local seenValue = seenValues[entry.key] or ''
  local state = seenValue:sub(1, 1)
  local detail = seenValue:sub(2)
  local skipReason = entry.skipReason
  if not skipReason and job.waiting >= job.maxWaiting then skipReason = 'page_limit' end

  if state == 'q' then
    local hasBetterRank = entry.rank and entry.rank < tonumber(detail:sub(1, 6))
    if hasBetterRank then saveNewPages() end
    local waitingPage = hasBetterRank and findFirstPage(jobId, entry.host .. ' ' .. detail)
    if waitingPage then
      runCommand('ZREM', 'pages:' .. jobId, waitingPage)
      enqueuePage(entry)
    end
  elseif skipReason and state == '' then
    setSeenValue(entry.key, 's' .. skipReason)
    runCommand('HINCRBY', 'skips:' .. jobId, skipReason, 1)
    addedBytes = addedBytes + args.skippedEntryBytes
  elseif not skipReason and state ~= 'o' then
    if state == 's' then runCommand('HINCRBY', 'skips:' .. jobId, detail, -1) end
    job.waiting = job.waiting + 1
    if entry.counter then runCommand('HINCRBY', 'job:' .. jobId, 'counter:' .. entry.counter, 1) end
    addedBytes = addedBytes + entry.bytes
    enqueuePage(entry)
  end
end
saveNewPages()
runBatched('HSET', 'seen:' .. jobId, newSeenFields)
addQuotaUsage('queue', job.account, addedBytes)
job.queueBytes = job.queueBytes + addedBytes
completeOrActivateJob(jobId)
return job.waiting < job.maxWaiting and 'added' or 'full'

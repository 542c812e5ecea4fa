#!lua flags=allow-oom
-- Atomically charges the account, releases the task's slots and stores its result. Idempotent for `token`.
-- Keys: task:TOKEN, account:ACCOUNT, usage:credits:ACCOUNT, usage:pages:ACCOUNT, job:JOB, rows:JOB,
--   skips:JOB, baseline:ID; releaseTask, activateAccount, completeOrActivateJob, putBaselineRecord, deleteBaselineRecords
-- Arguments: token, credits; optionally rowKind with rowData, skipReason, counters, pauseHostMs, pauseJobMs, expectedHost;
--   optionally baselineName with deleteKey, or with recordKey, expectedPrefix, budgetBytes and the record in ARGV[2]
-- Reply: 'settled', 'lost' or 'storage_full'
local dayMs = 86400000

-- The account's hash accumulates the usage of one day and API key, `usageField`, which saves two commands per page. A
-- charge for another day or key first adds it to the usage hashes.
local function recordUsage(accountName, usageField, credits)
  local account = openAccount(accountName)
  if account.usageField ~= usageField then
    if account.usageField then
      runCommand('HINCRBY', 'usage:credits:' .. accountName, account.usageField, account.usageCredits)
      runCommand('HINCRBY', 'usage:pages:' .. accountName, account.usageField, account.usagePages)
    end
    account.usageField, account.usageCredits, account.usagePages = usageField, 0, 0
  end
  account.usageCredits = account.usageCredits + credits
  account.usagePages = account.usagePages + 1
end

if args.expectedHost then prefetchStrings({ 'task:' .. args.token, 'host:' .. args.expectedHost }) end
local task, result = readTask(args.token)
if not task then return result or 'lost' end
if args.recordKey then
  local recordsKey = getBaselineKeys(task.account, args.baselineName)
  local prefix = args.expectedPrefix
  local shouldWrite = not prefix or (runCommand('HGET', recordsKey, args.recordKey) or ''):sub(1, #prefix) == prefix
  if shouldWrite and not putBaselineRecord(task.account, args.baselineName, args.recordKey, ARGV[2], args.budgetBytes) then
    return 'storage_full'
  end
end
if args.deleteKey then deleteBaselineRecords(task.account, args.baselineName, { args.deleteKey }) end
local credits = math.min(args.credits, task.hold)
releaseTask(task, 'settled', args.pauseHostMs, args.pauseJobMs)

if credits > 0 then
  local account = openAccount(task.account)
  account.spent = account.spent + credits
  account.chargedAt = getNowMs()
  recordUsage(task.account, math.floor(getNowMs() / dayMs) .. ' ' .. task.keyId, credits)
end
if not task.job then
  activateAccount(task.account)
  return 'settled'
end

local jobKey = 'job:' .. task.job
if args.skipReason then runCommand('HINCRBY', 'skips:' .. task.job, args.skipReason, 1) end
for _, name in ipairs(args.counters or {}) do runCommand('HINCRBY', jobKey, 'counter:' .. name, 1) end
if args.rowKind then
  runCommand('RPUSH', 'rows:' .. task.job, args.rowKind .. ' ' .. credits .. ' ' .. args.rowData)
  local job = openJob(task.job)
  job.credits = job.credits + credits
  if args.rowKind == 'failure' then job.failed = job.failed + 1 end
  if args.rowKind == 'page' then job.completed = job.completed + 1 end
  runCommand('PUBLISH', jobKey, '')
end
completeOrActivateJob(task.job)
return 'settled'

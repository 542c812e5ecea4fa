#!lua flags=allow-oom
-- Migration to format 2: converts one batch of keys, each according to its type. The processes that ran format 1's tasks
-- have stopped, so those tasks lose their host slots and renders here, and are reaped when their leases expire.
-- Keys: format, and every key that a function of `converters` names
-- Arguments: sourceFormat, cursor
-- Reply: the next cursor, or '0' after the last batch
if tonumber(runCommand('GET', 'format')) ~= args.sourceFormat then return '0' end

local averageEntryBytes = 380
local converters = {}

local function isHash(key)
  return runCommand('TYPE', key).ok == 'hash'
end

function converters.job(jobId)
  local job = openJob(jobId)
  if runCommand('ZADD', 'jobs:' .. job.account, 0, encodeJobCursor(jobId, job.createdAt)) == 0 then return end
  job.queueBytes = job.waiting * averageEntryBytes
  addQuotaUsage('queue', job.account, job.queueBytes)
end

-- The account '' owns the files of single reads.
function converters.blobs(prefix)
  local byteCount = tonumber(runCommand('HGET', 'folders', prefix))
  if not byteCount then return end
  local accountName = runCommand('HGET', 'job:' .. prefix:sub(#'job-' + 1), 'account') or ''
  runCommand('HDEL', 'folders', prefix)
  runCommand('SADD', 'blobPrefixes', prefix)
  runCommand('HSET', 'blobOwners:' .. prefix, accountName, byteCount)
  addQuotaUsage('storage', accountName, byteCount)
end

function converters.task(token, key)
  if not isHash(key) then return end
  local task = readFields(key, { 'hold', 'started' }, { 'account', 'keyId', 'job', 'page' })
  task.token = token
  task.round = 0
  saveTask(task)
end

function converters.host(name, key)
  if not isHash(key) then return end
  local storedHost = readFields(key, { 'delayMs', 'nextAt' })
  local host = decodeHost(name)
  host.delayMs = storedHost.delayMs
  host.nextAt = storedHost.nextAt
  saveHost(host)
  for _, jobId in ipairs(runCommand('SMEMBERS', 'blocked:' .. name)) do activateHostQueue(jobId, name) end
  runCommand('UNLINK', 'blocked:' .. name)
end

for _, keyType in ipairs({ 'blobBytes', 'render', 'renders', 'rendering', 'renderLeases', 'tasks', 'visits' }) do
  converters[keyType] = function(_, key) runCommand('UNLINK', key) end
end

local nextCursor, prefixedKeys = unpack(redis.call('SCAN', args.cursor, 'MATCH', keyPrefix .. '*', 'COUNT', 500))
for _, prefixedKey in ipairs(prefixedKeys) do
  local key = prefixedKey:sub(#keyPrefix + 1)
  local keyType, id = key:match('^([^:]*):?(.*)$')
  if converters[keyType] then converters[keyType](id, key) end
end
return nextCursor

-- The files of this directory are prepended to every script, in name order. A script receives its arguments as JSON in
-- ARGV[1], and binary data in ARGV[2]. It declares no KEYS, because it derives key names from stored data. Its header
-- lists the keys that it uses itself, and the library functions that use others. docs/storage.md describes every key.
local args = cjson.decode(ARGV[1])
local keyPrefix = 'leafmill:'

-- Runs a command on a key or channel, with `keyPrefix` prepended.
local function runCommand(command, key, ...)
  return redis.call(command, keyPrefix .. key, ...)
end

local cachedTime

-- Returns the server's time, which is constant within one script call.
local function getNowMicroseconds()
  cachedTime = cachedTime or redis.call('TIME')
  return cachedTime[1] * 1e6 + cachedTime[2]
end

local function getNowMs()
  return math.floor(getNowMicroseconds() / 1000)
end

-- Reads hash fields into a table. A missing numeric field is 0, and a missing string field is nil.
local function readFields(key, numericFields, stringFields)
  local names = { unpack(numericFields) }
  for _, name in ipairs(stringFields or {}) do names[#names + 1] = name end
  local values = runCommand('HMGET', key, unpack(names))
  local record = {}
  for index, name in ipairs(names) do
    if index <= #numericFields then
      record[name] = tonumber(values[index]) or 0
    else
      record[name] = values[index] or nil
    end
  end
  return record
end

-- Returns the member with the lowest score.
local function getFirstMember(key)
  return runCommand('ZRANGE', key, 0, 0)[1]
end

-- Returns up to 100 members of a sorted set whose score is a time that has passed.
local function listDueMembers(key)
  return runCommand('ZRANGE', key, '-inf', getNowMs(), 'BYSCORE', 'LIMIT', 0, 100)
end

local openRecords = {}

-- Like `readFields`, but reads a key once per script call. `saveRecords` writes the fields that the script assigned.
local function openRecord(key, numericFields, stringFields)
  if not openRecords[key] then
    local storedFields = readFields(key, numericFields, stringFields)
    openRecords[key] = setmetatable({}, { __index = storedFields })
  end
  return openRecords[key]
end

-- The strings that this script call has read or assigned, by key. A missing string is false.
local stringValues = {}
local unsavedStrings = {}

-- Reads `keys` with one command, for later calls of `getString`.
local function prefetchStrings(keys)
  local prefixedKeys = {}
  for index, key in ipairs(keys) do prefixedKeys[index] = keyPrefix .. key end
  for index, value in ipairs(redis.call('MGET', unpack(prefixedKeys))) do stringValues[keys[index]] = value end
end

local function getString(key)
  if stringValues[key] == nil then stringValues[key] = runCommand('GET', key) end
  return stringValues[key]
end

-- Assigns a string without an expiry. `saveRecords` writes all such strings with one command.
local function setString(key, value)
  stringValues[key] = value
  unsavedStrings[key] = value
end

local function setExpiringString(key, value, expiresAt)
  stringValues[key] = value
  unsavedStrings[key] = nil
  runCommand('SET', key, value, 'PXAT', expiresAt)
end

local function deleteString(key)
  stringValues[key] = false
  unsavedStrings[key] = nil
  runCommand('DEL', key)
end

-- Runs after the script's body.
local function saveRecords()
  local keysAndValues = {}
  for key, value in pairs(unsavedStrings) do
    keysAndValues[#keysAndValues + 1] = keyPrefix .. key
    keysAndValues[#keysAndValues + 1] = value
  end
  if #keysAndValues > 0 then redis.call('MSET', unpack(keysAndValues)) end
  for key, assignedFields in pairs(openRecords) do
    local namesAndValues = {}
    for name, value in pairs(assignedFields) do
      namesAndValues[#namesAndValues + 1] = name
      namesAndValues[#namesAndValues + 1] = value
    end
    if #namesAndValues > 0 then runCommand('HSET', key, unpack(namesAndValues)) end
  end
end

-- `singles` counts single reads, of which `singlesWaiting` have no slot yet. `pages` counts running job pages and
-- `renders` running renders. `turn` and `renderTurn` are the dispatch sequences of the last claims. `fullAt` is the
-- last time at which a claim took the last slot. 4-ready-sets.lua describes `soleMember`, and complete-task.lua the
-- usage fields.
local function openAccount(name)
  return openRecord('account:' .. name, { 'metered', 'concurrency', 'granted', 'spent', 'held', 'singles',
    'singlesWaiting', 'pages', 'renders', 'turn', 'renderTurn', 'fullAt', 'usageCredits', 'usagePages' },
    { 'soleMember', 'usageField' })
end

local function canReserveCredits(account, credits)
  return account.metered == 0 or account.granted - account.spent - account.held >= credits
end

-- `keepMs` is the retention time, `turn` the dispatch sequence of the last claim, and `added` the insertion counter.
-- `queueBytes` is the job's usage of the 'queue' quota. No page is claimed before `nextAt`.
local function openJob(jobId)
  return openRecord('job:' .. jobId, { 'maxPages', 'maxWaiting', 'concurrency', 'keepMs', 'waiting', 'running',
    'completed', 'failed', 'credits', 'turn', 'added', 'queueBytes', 'nextAt', 'createdAt' },
    { 'status', 'account', 'keyId', 'soleMember' })
end

-- Returns the job's member of 'jobs:ACCOUNT', which is sorted lexicographically. It is also the cursor of `listJobs`.
local function encodeJobCursor(jobId, createdAt)
  return string.format('%013d_%s', createdAt, jobId)
end

local function isOpenOrRunning(job)
  return job.status == 'open' or job.status == 'running'
end

-- Returns the task, or nil and the result of a task that ended recently. `hold` is its reserved credits, `hop` its
-- request index and `round` its render sequence. `hostState` is 'waits' (waiting for a host slot), 'reserved' (a claim
-- reserved a slot) or 'visits' (the task is using its slot).
local function readTask(token)
  local value = getString('task:' .. token)
  if value and value:sub(1, 1) == '{' then return cjson.decode(value) end
  return nil, value or nil
end

local function saveTask(task)
  setString('task:' .. task.token, cjson.encode(task))
end

-- 'host:HOST' is a JSON object. `slots` and `waiting` count, by account, the slots in use and the tasks that wait for
-- one. `pauses` has the end of each account's pause. `jobs` counts tasks by job, and `blocked` is the set of jobs that
-- wait for a slot. No slot is available before `nextAt`.

-- How long an unused host's crawl delay is retained.
local hostStateTtlMs = 60000
local openHosts = {}

local function decodeHost(name, json)
  if json then return cjson.decode(json) end
  return { name = name, delayMs = 0, nextAt = 0, slots = {}, waiting = {}, pauses = {}, jobs = {}, blocked = {} }
end

-- Reads a host once per script call.
local function openHost(name)
  openHosts[name] = openHosts[name] or decodeHost(name, getString('host:' .. name))
  return openHosts[name]
end

-- Writes a host. One without tasks expires `hostStateTtlMs` after its delay and pauses end, or at once if it has none.
local function saveHost(host)
  local idleSince = host.nextAt
  for accountName, endsAt in pairs(host.pauses) do
    if endsAt <= getNowMs() then host.pauses[accountName] = nil end
    idleSince = math.max(idleSince, endsAt)
  end
  local key = 'host:' .. host.name
  if next(host.slots) or next(host.waiting) then return setString(key, cjson.encode(host)) end
  if host.delayMs > 0 then idleSince = math.max(idleSince, getNowMs()) end
  if idleSince + hostStateTtlMs <= getNowMs() then return deleteString(key) end
  setExpiringString(key, cjson.encode(host), idleSince + hostStateTtlMs)
end

-- Adds `delta` to `counts[name]`, and removes the entry at 0.
local function addToCount(counts, name, delta)
  local count = (counts[name] or 0) + delta
  counts[name] = count ~= 0 and count or nil
end

-- Adds the task to the host's counts (`delta` is 1) or removes it (-1), according to its `hostState`.
local function countHostTask(host, task, delta)
  addToCount(task.hostState == 'waits' and host.waiting or host.slots, task.account, delta)
  if task.job then addToCount(host.jobs, task.job, delta) end
end

-- Returns the remaining milliseconds of the host's crawl delay or of the account's pause.
local function getHostDelayMs(host, accountName)
  local availableAt = math.max(host.nextAt, host.pauses[accountName] or 0)
  return availableAt > 0 and math.max(0, availableAt - getNowMs()) or 0
end

local function countFreeHostSlots(host, limit)
  local freeCount = host.delayMs > 0 and 1 or limit
  for _, slotCount in pairs(host.slots) do freeCount = freeCount - slotCount end
  return freeCount
end

-- Returns whether a slot is left for the account after the waiting tasks of accounts that have no more slots than it.
-- The tasks of a paused account do not count.
local function canReserveHostSlot(host, accountName, limit)
  local slotCount = host.slots[accountName] or 0
  local freeCount = countFreeHostSlots(host, limit)
  for name, waitingCount in pairs(host.waiting) do
    local hasPriority = (host.slots[name] or 0) <= slotCount and (host.pauses[name] or 0) <= getNowMs()
    if hasPriority then freeCount = freeCount - waitingCount end
  end
  return canTakeSlot(slotCount + (host.waiting[accountName] or 0), freeCount)
end

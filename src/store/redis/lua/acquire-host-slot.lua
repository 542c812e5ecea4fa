#!lua flags=allow-oom
-- Releases the task's current host slot and acquires one for `host`. If none is free, registers the task as waiting,
-- with priority over queued job pages. Idempotent for `requestIndex`.
-- Keys: task:TOKEN, host:HOST; releaseHostSlot, activateBlockedJobs
-- Arguments: token, host, requestIndex, limit, delayMs; optionally isExclusive
-- Reply: 'entered', 'lost', or the milliseconds until the host's delay ends (0 if all of its slots are in use)
prefetchStrings({ 'task:' .. args.token, 'host:' .. args.host })
local task = readTask(args.token)
if not task then return 'lost' end
local host = openHost(args.host)

local isSameRequest = task.host == args.host and task.hop == args.requestIndex
if isSameRequest and task.hostState == 'visits' then return 'entered' end
-- A reservation is invalid if the claim made it with a different crawl delay, which allows a different slot count.
local hasReservation = isSameRequest and task.hostState == 'reserved' and task.hostDelayMs == args.delayMs
local isWaiting = isSameRequest and task.hostState == 'waits'
if not hasReservation and not isWaiting then releaseHostSlot(task) end

local retryAfterMs = getHostDelayMs(host, task.account)
-- Without a crawl delay, 'reserved' and 'visits' are equivalent, so the usual job page needs no write.
if hasReservation and retryAfterMs == 0 and args.delayMs == 0 and host.delayMs == 0 then return 'entered' end

if task.host then countHostTask(host, task, -1) end
host.delayMs = args.delayMs
local freeCount = countFreeHostSlots(host, args.limit)
local hasSlot = hasReservation or (args.isExclusive and freeCount > 0)
  or canTakeSlot(host.slots[task.account] or 0, freeCount)
local isAcquired = retryAfterMs == 0 and hasSlot
task.host = args.host
task.hostState = isAcquired and 'visits' or 'waits'
task.hop = args.requestIndex
task.hostDelayMs = args.delayMs
countHostTask(host, task, 1)
-- The account's other waiting tasks may have lost their priority over job pages.
if isAcquired and isWaiting then activateBlockedJobs(host) end
saveHost(host)
saveTask(task)
return isAcquired and 'entered' or retryAfterMs

#!lua flags=allow-oom
-- Atomically leases the next job page with an account slot, a host slot and a credit reservation. Idempotent for
-- `token`. Each step either leases a page or removes a member from the ready sets, so the cost does not grow with the
-- backlog.
-- Keys: ready, ready:ACCOUNT, lanes:JOB, pages:JOB, delayed, host:HOST, task:TOKEN, leases, account:ACCOUNT, job:JOB,
--   turn, nextDueAt; activateHostQueue, endJob
-- Arguments: token, leaseMs, hostLimit, pollIntervalMs
-- Reply: {jobId, account, key, reservedCredits, data, stalledCount, accountSaturatedAt}, or the milliseconds to wait
local remainingSteps = 200
-- The value of 'nextDueAt' while 'delayed' is empty.
local neverDueAt = 2 ^ 52

local function buildClaimReply(jobId, accountName, page)
  local saturatedAt = openAccount(accountName).fullAt
  return { jobId, accountName, page.key, page.reservedCredits, page.data, page.stalledCount, saturatedAt }
end

prefetchStrings({ 'task:' .. args.token, 'turn', 'nextDueAt' })
local existingTask, result = readTask(args.token)
if existingTask then return buildClaimReply(existingTask.job, existingTask.account, decodePage(existingTask.page)) end
if result then return 0 end

local function getNextDueTime()
  return tonumber(getString('nextDueAt') or 0)
end

-- A member of 'delayed' is 'JOB' for a paused job, 'JOB HOST' for a host queue that waits for a delay, or 'JOB PAGE' for
-- a requeued page. An encoded page starts with its host.
if getNextDueTime() < neverDueAt and getNextDueTime() <= getNowMs() then
  for _, member in ipairs(listDueMembers('delayed')) do
    runCommand('ZREM', 'delayed', member)
    local jobId, hostName, pageSuffix = member:match('^(%S+) ?(%S*)(.*)$')
    if pageSuffix ~= '' and isOpenOrRunning(openJob(jobId)) then
      runCommand('ZADD', 'pages:' .. jobId, 0, hostName .. pageSuffix)
    end
    if hostName == '' then activateJob(jobId) else activateHostQueue(jobId, hostName) end
  end
  setString('nextDueAt', runCommand('ZRANGE', 'delayed', 0, 0, 'WITHSCORES')[2] or neverDueAt)
end

-- By account or job record: whether its ready set had a single member at the last read.
local hasSingleMember = {}

-- Creates the task, and moves its account, job and host queue to the end of their round-robin orders.
local function leasePage(jobId, encodedPage, page)
  local job = openJob(jobId)
  local account = openAccount(job.account)
  local host = openHost(page.host)
  local task = { token = args.token, account = job.account, keyId = job.keyId, hold = page.reservedCredits, started = 1,
    round = 0, job = jobId, page = encodedPage, host = page.host, hostState = 'reserved', hop = 0,
    hostDelayMs = host.delayMs }
  countHostTask(host, task, 1)
  saveHost(host)
  saveTask(task)
  runCommand('ZREM', 'pages:' .. jobId, encodedPage)
  runCommand('ZADD', 'leases', getNowMs() + args.leaseMs, args.token)

  local dispatchSequence = getNextSequence()
  job.waiting = job.waiting - 1
  job.running = job.running + 1
  job.turn = dispatchSequence
  account.held = account.held + page.reservedCredits
  account.pages = account.pages + 1
  account.turn = dispatchSequence
  if hasSingleMember[job] then job.soleMember = page.host else saveHostQueueScore(jobId, page.host, dispatchSequence) end
  if hasSingleMember[account] then account.soleMember = jobId else saveJobScore(jobId) end
  local accountTaskCount = account.singles + account.pages
  if accountTaskCount >= account.concurrency then
    account.fullAt = getNowMs()
    runCommand('ZREM', 'ready', job.account)
  else
    runCommand('ZADD', 'ready', computePriorityScore(accountTaskCount, dispatchSequence), job.account)
  end
end

-- Returns the first result of `visitMember` on the members of the ready set `key` of `owner`. Removes each member that
-- has no result, unless the steps are used up, since that member may not have been searched completely.
local function searchReadySet(key, owner, visitMember)
  while remainingSteps > 0 do
    local soleMember = getSoleMember(owner)
    local members = soleMember and { soleMember } or runCommand('ZRANGE', key, 0, 1)
    if #members == 0 then return nil end
    hasSingleMember[owner] = #members == 1
    local encodedPage, jobId = visitMember(members[1])
    if encodedPage then return encodedPage, jobId end
    if remainingSteps <= 0 then return nil end
    clearSoleMember(owner)
    runCommand('ZREM', key, members[1])
    remainingSteps = remainingSteps - 1
    if #members == 1 then return nil end
  end
end

-- Returns the first page of a host queue, or registers the queue for reactivation if its host is unavailable.
local function findHostPage(jobId, accountName, hostName)
  local encodedPage = findFirstPage(jobId, hostName)
  if not encodedPage then return nil end
  local host = openHost(hostName)
  local delayMs = getHostDelayMs(host, accountName)
  if delayMs > 0 then
    addDelayedMember(jobId .. ' ' .. hostName, getNowMs() + delayMs)
  elseif not canReserveHostSlot(host, accountName, args.hostLimit) then
    host.blocked[jobId] = true
    saveHost(host)
  else
    return encodedPage, jobId
  end
end

local function findJobPage(jobId)
  local job = openJob(jobId)
  if job.running >= job.concurrency or job.completed + job.failed + job.running >= job.maxPages then return nil end
  if job.nextAt > getNowMs() then
    addDelayedMember(jobId, job.nextAt)
    return nil
  end
  return searchReadySet('lanes:' .. jobId, job, function(hostName) return findHostPage(jobId, job.account, hostName) end)
end

-- Returns the account's next page if it has a free slot and can pay. Fails the jobs that it can never pay for.
local function findAccountPage(accountName)
  local account = openAccount(accountName)
  if account.singles + account.pages >= account.concurrency then return nil end
  while true do
    local encodedPage, jobId = searchReadySet('ready:' .. accountName, account, findJobPage)
    if not encodedPage then return nil end
    if canReserveCredits(account, decodePage(encodedPage).reservedCredits) then return encodedPage, jobId end
    if account.held > 0 then return nil end
    endJob(jobId, 'failed', 'insufficient_credits')
    remainingSteps = remainingSteps - 1
  end
end

local encodedPage, jobId = searchReadySet('ready', {}, findAccountPage)
if encodedPage then
  local page = decodePage(encodedPage)
  local reply = buildClaimReply(jobId, openJob(jobId).account, page)
  leasePage(jobId, encodedPage, page)
  return reply
end
if remainingSteps <= 0 then return 0 end
return getNextDueTime() < neverDueAt and math.max(0, getNextDueTime() - getNowMs()) or args.pollIntervalMs

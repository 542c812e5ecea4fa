-- Releases the task's host slot, and activates the host queues that waited for it. Blocks the host for its crawl delay
-- if the slot was used, and for `pauseMs` for the task's account. The caller must save or end the task.
local function releaseHostSlot(task, pauseMs)
  if not task.host then return end
  local host = openHost(task.host)
  countHostTask(host, task, -1)
  if task.hostState == 'visits' and task.hostDelayMs > 0 then
    host.nextAt = math.max(host.nextAt, getNowMs() + task.hostDelayMs)
  end
  if (pauseMs or 0) > 0 then
    host.pauses[task.account] = math.max(host.pauses[task.account] or 0, getNowMs() + math.ceil(pauseMs))
  end
  if next(host.waiting) then runCommand('PUBLISH', 'host:' .. host.name, '') end
  if task.job and not host.blocked[task.job] and not getSoleMember(openJob(task.job)) then
    runCommand('ZADD', 'lanes:' .. task.job, 'XX', 'INCR', -scorePerRunningTask, host.name)
  end
  activateBlockedJobs(host)
  saveHost(host)
  task.host = nil
  task.hostState = nil
end

-- Ends the task, and with it its reservation, slots and render. Stores `result` for retried calls. The caller must
-- activate the job or the account.
local function releaseTask(task, result, pauseHostMs, pauseJobMs)
  local account = openAccount(task.account)
  account.held = account.held - task.hold
  if task.job then
    local job = openJob(task.job)
    job.running = job.running - 1
    if pauseJobMs then job.nextAt = math.max(job.nextAt, getNowMs() + math.ceil(pauseJobMs)) end
    account.pages = account.pages - 1
  else
    account.singles = account.singles - 1
    if task.started == 0 then account.singlesWaiting = account.singlesWaiting - 1 end
  end
  releaseHostSlot(task, pauseHostMs)
  if task.round > 0 then deleteRender(task.token) end
  runCommand('ZREM', 'leases', task.token)
  setExpiringString('task:' .. task.token, result, getNowMs() + taskResultTtlMs)
  -- The end of a job page cannot admit a read that `concurrency_limit` rejected.
  if not task.job or account.singlesWaiting > 0 then runCommand('PUBLISH', 'account:' .. task.account, '') end
end

-- Returns the page of a released task to the frontier. It becomes claimable after `delayMs`.
local function requeuePage(jobId, page, delayMs)
  addDelayedMember(jobId .. ' ' .. encodePage(page), getNowMs() + delayMs)
  local job = openJob(jobId)
  job.waiting = job.waiting + 1
  activateJob(jobId)
end

-- Releases the tasks of a job that is stopped, and adds its running and delayed pages to 'pages:JOB'. Searching here is
-- cheaper than maintaining an index at every claim and completion.
local function collectUnreadPages(jobId)
  local job = openJob(jobId)
  local pagesKey = 'pages:' .. jobId
  local hasDelayedPages = job.waiting > runCommand('ZCARD', pagesKey)
  for _, member in ipairs(hasDelayedPages and runCommand('ZRANGE', 'delayed', 0, -1) or {}) do
    local memberJobId, encodedPage = member:match('^(%S+) (%S+ .*)$')
    if memberJobId == jobId then runCommand('ZADD', pagesKey, 0, encodedPage) end
  end
  for _, token in ipairs(job.running > 0 and runCommand('ZRANGE', 'leases', 0, -1) or {}) do
    local task = readTask(token)
    if task.job == jobId then
      releaseTask(task, 'lost')
      runCommand('ZADD', pagesKey, 0, task.page)
    end
  end
end

-- Releases the job's tasks, counts its unread pages as skipped, and deletes its frontier and secrets. A failed or
-- cancelled job retains its unread pages.
local function endJob(jobId, status, reason)
  local job = openJob(jobId)
  local unreadCount = job.waiting + job.running
  local pageCount = runCommand('LLEN', 'rows:' .. jobId)
  runCommand('HINCRBY', 'skips:' .. jobId, status == 'completed' and 'page_limit' or 'stopped', unreadCount)
  job.status = status
  if status == 'completed' then
    runCommand('UNLINK', 'pages:' .. jobId)
  else
    collectUnreadPages(jobId)
    pageCount = pageCount + unreadCount
  end
  local retainedBytes = math.floor(job.queueBytes * (pageCount - job.completed) / math.max(pageCount, 1))
  addQuotaUsage('queue', job.account, retainedBytes - job.queueBytes)
  job.queueBytes = retainedBytes
  job.reason = reason or ''
  job.waiting = 0
  job.secrets = ''
  job.endedAt = getNowMs()
  runCommand('ZADD', 'expiry', getNowMs() + job.keepMs, jobId)
  clearSoleMember(job)
  local account = openAccount(job.account)
  if account.soleMember == jobId then clearSoleMember(account) end
  for _, key in ipairs({ 'ready:' .. job.account, 'active:' .. job.account, 'active' }) do
    runCommand('ZREM', key, jobId)
  end
  for _, keyType in ipairs({ 'seen:', 'lanes:' }) do runCommand('UNLINK', keyType .. jobId) end
  runCommand('PUBLISH', 'job:' .. jobId, '')
  activateAccount(job.account)
end

-- Completes a running job that has no running page, and either no waiting page or `maxPages` results. Otherwise adds
-- it to the ready sets.
local function completeOrActivateJob(jobId)
  local job = openJob(jobId)
  local isDone = job.running == 0 and (job.waiting == 0 or job.completed + job.failed >= job.maxPages)
  if job.status == 'running' and isDone then
    endJob(jobId, 'completed')
  else
    activateJob(jobId)
  end
end

local function markJobRunning(jobId)
  local job = openJob(jobId)
  job.status = 'running'
  job.endedAt = ''
  runCommand('ZREM', 'expiry', jobId)
  runCommand('ZADD', 'active', job.createdAt, jobId)
  runCommand('ZADD', 'active:' .. job.account, job.createdAt, jobId)
end

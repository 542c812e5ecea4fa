-- Three levels of sorted sets, the ready sets, index the pages that may be claimable: 'ready' (accounts),
-- 'ready:ACCOUNT' (its jobs) and 'lanes:JOB' (its host queues). A claim removes each member that it finds blocked, and
-- the transition that unblocks the member adds it again.
--
-- Most accounts run one job, and most jobs have one host. When a claim finds a single member in the set of an account or
-- job, it stores that as the owner's `soleMember`. The set is then neither read nor rescored until its members change.
local scorePerRunningTask = 1e12

-- Orders by the number of running tasks, then round-robin by dispatch sequence.
local function computePriorityScore(runningCount, dispatchSequence)
  return runningCount * scorePerRunningTask + dispatchSequence
end

local function getNextSequence()
  local sequence = (getString('turn') or 0) + 1
  setString('turn', string.format('%d', sequence))
  return sequence
end

-- Returns the only member of the owner's ready set, or nil if it may have another number of members.
local function getSoleMember(owner)
  return owner.soleMember ~= '' and owner.soleMember or nil
end

-- Must precede a change of the members of the owner's ready set. Returns the previous sole member, whose score is stale.
local function clearSoleMember(owner)
  local member = getSoleMember(owner)
  if member then owner.soleMember = '' end
  return member
end

-- Adds a member to 'delayed'. 'nextDueAt' is a lower bound of that set's scores, and is 0 if it is missing.
local function addDelayedMember(member, dueAt)
  runCommand('ZADD', 'delayed', dueAt, member)
  if dueAt < tonumber(getString('nextDueAt') or 0) then setString('nextDueAt', dueAt) end
end

-- Adds the account to 'ready', or updates its score.
local function addReadyAccount(name)
  local account = openAccount(name)
  local score = computePriorityScore(account.singles + account.pages, account.turn)
  local isNewMember = runCommand('ZADD', 'ready', score, name) == 1
  if isNewMember then runCommand('PUBLISH', 'pages', '') end
end

-- Adds the account to 'ready' if it has a ready job.
local function activateAccount(name)
  if runCommand('EXISTS', 'ready:' .. name) == 1 then addReadyAccount(name) end
end

local function saveJobScore(jobId)
  local job = openJob(jobId)
  runCommand('ZADD', 'ready:' .. job.account, computePriorityScore(job.running, job.turn), jobId)
end

local function saveHostQueueScore(jobId, hostName, dispatchSequence)
  local runningCount = openHost(hostName).jobs[jobId] or 0
  runCommand('ZADD', 'lanes:' .. jobId, computePriorityScore(runningCount, dispatchSequence), hostName)
end

-- Adds a running job and its account to the ready sets.
local function activateJob(jobId)
  local job = openJob(jobId)
  if job.status ~= 'running' then return end
  local account = openAccount(job.account)
  if account.soleMember ~= jobId then
    local otherJobId = clearSoleMember(account)
    if otherJobId then saveJobScore(otherJobId) end
    saveJobScore(jobId)
  end
  addReadyAccount(job.account)
end

-- Adds a host queue to 'lanes:JOB'. An existing member retains its dispatch sequence.
local function addHostQueue(jobId, hostName)
  local job = openJob(jobId)
  if job.soleMember == hostName then return end
  local otherHostName = clearSoleMember(job)
  if otherHostName then saveHostQueueScore(jobId, otherHostName, job.turn) end
  local previousScore = runCommand('ZSCORE', 'lanes:' .. jobId, hostName)
  saveHostQueueScore(jobId, hostName, previousScore and previousScore % scorePerRunningTask or getNextSequence())
end

-- Adds a host queue, its job and its account to the ready sets, if the job is running.
local function activateHostQueue(jobId, hostName)
  if openJob(jobId).status ~= 'running' then return end
  addHostQueue(jobId, hostName)
  activateJob(jobId)
end

-- Activates the host queues that wait for a slot on the host. The caller must save the host.
local function activateBlockedJobs(host)
  for jobId in pairs(host.blocked) do activateHostQueue(jobId, host.name) end
  host.blocked = {}
end

-- Encodes a member of 'pages:JOB'. That set is sorted lexicographically: by host, then by `sortKey`, which is the rank
-- followed by the insertion counter.
local function encodePage(page)
  return table.concat({ page.host, page.sortKey, page.reservedCredits, page.stalledCount, page.key, page.data }, ' ')
end

local function decodePage(encodedPage)
  local host, sortKey, reservedCredits, stalledCount, key, data =
    encodedPage:match('^(%S+) (%S+) (%d+) (%d+) (%S+) (.*)$')
  return {
    host = host,
    sortKey = sortKey,
    reservedCredits = tonumber(reservedCredits),
    stalledCount = tonumber(stalledCount),
    key = key,
    data = data,
  }
end

-- Returns the job's first encoded page that starts with `leadingFields`, which is 'HOST' or 'HOST SORT_KEY'.
local function findFirstPage(jobId, leadingFields)
  return runCommand('ZRANGE', 'pages:' .. jobId, '[' .. leadingFields .. ' ', '(' .. leadingFields .. '!',
    'BYLEX', 'LIMIT', 0, 1)[1]
end

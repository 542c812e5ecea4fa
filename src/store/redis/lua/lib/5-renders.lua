-- A render is the hash 'render:TASK'. While it waits, its task token is in 'renderQueue:ACCOUNT', whose score is the
-- enqueue time in microseconds, plus `jobRenderOffset` for a job page. 'renderAccounts' orders the accounts with a
-- waiting render.
local jobRenderOffset = 4e15

local function readRender(taskToken)
  return readFields('render:' .. taskToken, { 'score', 'bytes', 'losses' }, { 'state', 'account', 'token' })
end

-- Updates the account in 'renderAccounts'. The order is by running renders, then single reads first, then round-robin.
local function scheduleRenderAccount(accountName)
  local firstScore = runCommand('ZRANGE', 'renderQueue:' .. accountName, 0, 0, 'WITHSCORES')[2]
  if not firstScore then return runCommand('ZREM', 'renderAccounts', accountName) end
  local account = openAccount(accountName)
  local priority = 2 * account.renders + (tonumber(firstScore) >= jobRenderOffset and 1 or 0)
  runCommand('ZADD', 'renderAccounts', computePriorityScore(priority, account.renderTurn), accountName)
end

local function enqueueRender(taskToken, accountName, score)
  runCommand('ZADD', 'renderQueue:' .. accountName, score, taskToken)
  scheduleRenderAccount(accountName)
  runCommand('PUBLISH', 'renders', '')
end

-- Ends the lease of a running render. The caller must reschedule its account.
local function endRenderLease(render)
  runCommand('ZREM', 'renderLeases', render.token)
  runCommand('HDEL', 'rendering', render.token)
  local account = openAccount(render.account)
  account.renders = account.renders - 1
end

-- Removes a waiting or running render from the queue, and releases its quota usage. Returns its previous state.
local function dequeueRender(taskToken)
  local render = readRender(taskToken)
  if render.state == 'running' then
    endRenderLease(render)
  elseif render.state == 'waiting' then
    runCommand('ZREM', 'renderQueue:' .. render.account, taskToken)
  else
    return render.state
  end
  scheduleRenderAccount(render.account)
  addQuotaUsage('renders', render.account, -render.bytes)
  return render.state
end

-- Deletes a render, and notifies its worker if it was running.
local function deleteRender(taskToken)
  if dequeueRender(taskToken) == 'running' then runCommand('PUBLISH', 'ended:' .. taskToken, '') end
  runCommand('UNLINK', 'render:' .. taskToken)
end

-- Ends a render's lease and requeues it if `token` has one. `isStalled` increments its stalled count.
local function releaseRender(token, isStalled)
  local taskToken = runCommand('HGET', 'rendering', token)
  if not taskToken then return end
  local render = readRender(taskToken)
  endRenderLease(render)
  runCommand('HSET', 'render:' .. taskToken, 'state', 'waiting', 'losses', render.losses + (isStalled and 1 or 0))
  enqueueRender(taskToken, render.account, render.score)
end

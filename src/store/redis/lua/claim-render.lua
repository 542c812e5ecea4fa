#!lua flags=allow-oom
-- Leases the next render of the first account in 'renderAccounts', if the fairness rule allows that account another
-- tab. Records the worker's remaining free tabs. Idempotent for `token`.
-- Keys: renderAccounts, renderQueue:ACCOUNT, render:TASK, rendering, renderLeases, renderWorkers, account:ACCOUNT, turn
-- Arguments: token, leaseMs, workerStateTtlMs; optionally workerId with freeTabCount
-- Reply: {taskToken, payload, stalledCount}, or nil

-- Sums the free tabs of all workers. A value in 'renderWorkers' is 'FREE_TAB_COUNT EXPIRY_TIME'.
local function countFreeTabs()
  local totalCount = args.freeTabCount
  local idsAndStates = runCommand('HGETALL', 'renderWorkers')
  for index = 1, #idsAndStates, 2 do
    local workerId = idsAndStates[index]
    local freeTabCount, expiresAt = idsAndStates[index + 1]:match('^(%S+) (%S+)$')
    if tonumber(expiresAt) <= getNowMs() then
      runCommand('HDEL', 'renderWorkers', workerId)
    elseif workerId ~= args.workerId then
      totalCount = totalCount + freeTabCount
    end
  end
  return totalCount
end

local function claimNextRender()
  local accountName = getFirstMember('renderAccounts')
  local account = accountName and openAccount(accountName)
  local canClaim = account and (not args.workerId or canTakeSlot(account.renders, countFreeTabs()))
  if args.workerId then
    local state = string.format('%d %d', args.freeTabCount - (canClaim and 1 or 0), getNowMs() + args.workerStateTtlMs)
    runCommand('HSET', 'renderWorkers', args.workerId, state)
  end
  if not canClaim then return nil end

  local taskToken = runCommand('ZPOPMIN', 'renderQueue:' .. accountName)[1]
  account.renders = account.renders + 1
  account.renderTurn = getNextSequence()
  scheduleRenderAccount(accountName)
  runCommand('HSET', 'render:' .. taskToken, 'state', 'running', 'token', args.token)
  runCommand('HSET', 'rendering', args.token, taskToken)
  return taskToken
end

local taskToken = runCommand('HGET', 'rendering', args.token) or claimNextRender()
if not taskToken then return end
runCommand('ZADD', 'renderLeases', getNowMs() + args.leaseMs, args.token)
local render = readFields('render:' .. taskToken, { 'losses' }, { 'message' })
return { taskToken, render.message, render.losses }

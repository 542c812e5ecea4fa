#!lua
-- Atomically raises a task's reservation, releases its host slot and enqueues its render. Idempotent for
-- `renderSequence`.
-- Keys: task:TOKEN, account:ACCOUNT, render:TOKEN; releaseHostSlot, deleteRender, enqueueRender, addQuotaUsage
-- Arguments: token, renderSequence (from 1), reservedCredits (the new total), budgetBytes; the payload in ARGV[2]
-- Reply: 'queued', 'insufficient_credits', 'quota_exceeded', 'too_large' or 'lost'
local task = readTask(args.token)
if not task then return 'lost' end
if task.round == args.renderSequence then return 'queued' end
local additionalCredits = args.reservedCredits - task.hold
local account = openAccount(task.account)
if not canReserveCredits(account, additionalCredits) then return 'insufficient_credits' end
local payload = ARGV[2]
if #payload > computeAccountLimit(args.budgetBytes) then return 'too_large' end
if not isWithinQuota('renders', task.account, #payload, args.budgetBytes) then return 'quota_exceeded' end

addQuotaUsage('renders', task.account, #payload)
account.held = account.held + additionalCredits
releaseHostSlot(task)
if task.round > 0 then deleteRender(args.token) end
task.hold = args.reservedCredits
task.round = args.renderSequence
saveTask(task)
local score = getNowMicroseconds() + (task.job and jobRenderOffset or 0)
runCommand('HSET', 'render:' .. args.token,
  'state', 'waiting', 'account', task.account, 'score', score, 'bytes', #payload, 'message', payload)
enqueueRender(args.token, task.account, score)
return 'queued'

#!lua
-- Starts a single read, or reserves its credits and gives it priority for the account's next slot, or changes nothing.
-- Keys: account:ACCOUNT, task:TOKEN, leases
-- Arguments: token, account, keyId, reservedCredits, leaseMs
-- Reply: 'admitted', 'waiting', 'insufficient_credits', 'concurrency_limit' or 'lost'
local task, result = readTask(args.token)
if result then return 'lost' end
if task and task.started == 1 then return 'admitted' end

local account = openAccount(args.account)
local hasFreeSlot = account.singles - account.singlesWaiting + account.pages < account.concurrency

if task then
  if not hasFreeSlot then return 'waiting' end
  task.started = 1
  saveTask(task)
  account.singlesWaiting = account.singlesWaiting - 1
  return 'admitted'
end

if not canReserveCredits(account, args.reservedCredits) then return 'insufficient_credits' end
if account.singles >= account.concurrency then return 'concurrency_limit' end
account.held = account.held + args.reservedCredits
account.singles = account.singles + 1
if not hasFreeSlot then account.singlesWaiting = account.singlesWaiting + 1 end
saveTask({ token = args.token, account = args.account, keyId = args.keyId, hold = args.reservedCredits,
  started = hasFreeSlot and 1 or 0, round = 0 })
runCommand('ZADD', 'leases', getNowMs() + args.leaseMs, args.token)
return hasFreeSlot and 'admitted' or 'waiting'

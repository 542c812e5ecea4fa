#!lua flags=allow-oom
-- Sets the concurrency limit of an existing account, and notifies the tasks that wait for a slot.
-- Keys: account:NAME; activateAccount
-- Arguments: name, concurrency
-- Reply: nil
local accountKey = 'account:' .. args.name
if runCommand('EXISTS', accountKey) == 0 then return end
runCommand('HSET', accountKey, 'concurrency', args.concurrency)
runCommand('PUBLISH', accountKey, '')
activateAccount(args.name)

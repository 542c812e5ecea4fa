#!lua flags=allow-oom
-- Adds credits to an account once per `grantId`.
-- Keys: grants:NAME, account:NAME; activateAccount
-- Arguments: name, grantId, credits
-- Reply: 'granted', 'repeated', or 'conflict' if the id was used with a different amount
local previousCredits = runCommand('HGET', 'grants:' .. args.name, args.grantId)
if previousCredits then return tonumber(previousCredits) == args.credits and 'repeated' or 'conflict' end
runCommand('HSET', 'grants:' .. args.name, args.grantId, args.credits)
runCommand('HINCRBY', 'account:' .. args.name, 'granted', args.credits)
activateAccount(args.name)
return 'granted'

#!lua
-- Creates an account unless `name` exists.
-- Keys: accounts, account:NAME
-- Arguments: name, metered, concurrency
-- Reply: 1, or 0 if the name exists
if runCommand('ZADD', 'accounts', 0, args.name) == 0 then return 0 end
runCommand('HSET', 'account:' .. args.name, 'metered', args.metered and 1 or 0, 'concurrency', args.concurrency,
  'createdAt', getNowMs())
return 1

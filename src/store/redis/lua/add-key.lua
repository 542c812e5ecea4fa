#!lua
-- Adds an API key to an account. Idempotent for `hash`.
-- Keys: key:HASH, keys:ACCOUNT
-- Arguments: hash, id, account, label
-- Reply: nil
if runCommand('EXISTS', 'key:' .. args.hash) == 1 then return end
runCommand('HSET', 'key:' .. args.hash,
  'id', args.id, 'account', args.account, 'label', args.label, 'createdAt', getNowMs())
runCommand('RPUSH', 'keys:' .. args.account, args.hash)

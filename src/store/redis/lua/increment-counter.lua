#!lua
-- Adds `amount` to a counter unless the sum would exceed `limit`. Idempotent for `token`. The counter and its tokens
-- expire `ttlMs` after the first increment.
-- Keys: counter:KEY
-- Arguments: key, token, amount, limit, ttlMs
-- Reply: 1, or 0 if the sum would exceed the limit
local counterKey = 'counter:' .. args.key
local tokenField = 'token:' .. args.token
if runCommand('HEXISTS', counterKey, tokenField) == 1 then return 1 end
local value = tonumber(runCommand('HGET', counterKey, 'value')) or 0
if value + args.amount > args.limit then return 0 end
runCommand('HSET', counterKey, 'value', value + args.amount, tokenField, 1)
runCommand('PEXPIRE', counterKey, args.ttlMs, 'NX')
return 1

#!lua flags=allow-oom
-- Revokes an API key of the account `name`.
-- Keys: keys:NAME, key:HASH
-- Arguments: name, keyId
-- Reply: 1, or 0 if the account has no such key
for _, keyHash in ipairs(runCommand('LRANGE', 'keys:' .. args.name, 0, -1)) do
  if runCommand('HGET', 'key:' .. keyHash, 'id') == args.keyId then
    runCommand('HSET', 'key:' .. keyHash, 'revoked', 1)
    return 1
  end
end
return 0

#!lua flags=no-writes
-- Reads a cache entry that was stored less than `maxAgeMs` ago.
-- Keys: cache, cacheAges
-- Arguments: key, maxAgeMs
-- Reply: the entry, or nil
local storedAt = runCommand('ZSCORE', 'cacheAges', args.key)
if not storedAt or getNowMs() - storedAt >= args.maxAgeMs then return end
return runCommand('HGET', 'cache', args.key)

#!lua flags=allow-oom
-- With `maxAgeMs`, deletes up to 1,000 older entries. Otherwise stores an entry, and evicts the oldest entries to stay
-- within `budgetBytes`.
-- Keys: cache, cacheAges, cacheBytes
-- Arguments: maxAgeMs; or key and budgetBytes, with the entry in ARGV[2]
-- Reply: nil

-- Returns the size of the cache after the deletion.
local function deleteEntry(key)
  runCommand('ZREM', 'cacheAges', key)
  local usedBytes = runCommand('DECRBY', 'cacheBytes', runCommand('HSTRLEN', 'cache', key))
  runCommand('HDEL', 'cache', key)
  return usedBytes
end

if args.maxAgeMs then
  local expiredKeys = runCommand('ZRANGE', 'cacheAges', '-inf', getNowMs() - args.maxAgeMs, 'BYSCORE', 'LIMIT', 0, 1000)
  for _, key in ipairs(expiredKeys) do deleteEntry(key) end
  return
end

local entry = ARGV[2]
local usedBytes = deleteEntry(args.key)
if #entry > args.budgetBytes then return end
while usedBytes + #entry > args.budgetBytes do usedBytes = deleteEntry(getFirstMember('cacheAges')) end
runCommand('HSET', 'cache', args.key, entry)
runCommand('ZADD', 'cacheAges', getNowMs(), args.key)
runCommand('INCRBY', 'cacheBytes', #entry)

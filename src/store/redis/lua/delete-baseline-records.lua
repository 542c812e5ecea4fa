#!lua flags=allow-oom
-- Deletes a baseline's record `key`, or its first `limit` records.
-- Keys: baselineKeys:ID; deleteBaselineRecords
-- Arguments: account, name, and key or limit
-- Reply: the number of deleted records
local _, indexKey = getBaselineKeys(args.account, args.name)
local keys = args.key and { args.key } or runCommand('ZRANGE', indexKey, 0, args.limit - 1)
return deleteBaselineRecords(args.account, args.name, keys)

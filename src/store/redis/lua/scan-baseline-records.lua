#!lua flags=no-writes
-- Reads up to `limit` records of a baseline whose keys follow `cursor`.
-- Keys: baseline:ID, baselineKeys:ID
-- Arguments: account, name, cursor, limit
-- Reply: a list of {key, record}
local recordsKey, indexKey = getBaselineKeys(args.account, args.name)
local records = {}
for index, key in ipairs(runCommand('ZRANGE', indexKey, '(' .. args.cursor, '+', 'BYLEX', 'LIMIT', 0, args.limit)) do
  records[index] = { key, runCommand('HGET', recordsKey, key) }
end
return records

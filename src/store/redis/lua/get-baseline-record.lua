#!lua flags=no-writes
-- Reads a baseline's record.
-- Keys: baseline:ID
-- Arguments: account, name, key
-- Reply: the record, or nil
local recordsKey = getBaselineKeys(args.account, args.name)
return runCommand('HGET', recordsKey, args.key)

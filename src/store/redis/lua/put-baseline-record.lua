#!lua
-- Creates or replaces a baseline's record, unless the growth would exceed the account's storage quota.
-- Keys: putBaselineRecord
-- Arguments: account, name, key, budgetBytes; the record in ARGV[2]
-- Reply: 1, or 0 if the record does not fit
return putBaselineRecord(args.account, args.name, args.key, ARGV[2], args.budgetBytes) and 1 or 0

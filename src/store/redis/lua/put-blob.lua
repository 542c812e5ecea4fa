#!lua flags=allow-oom
-- Stores a blob unless it would exceed the account's storage quota. An existing blob is not overwritten.
-- Keys: blobs:PREFIX, blobOwners:PREFIX, blobPrefixes; addQuotaUsage
-- Arguments: prefix, name, account, budgetBytes; the blob in ARGV[2]
-- Reply: 1, or 0 if the blob does not fit
local blob = ARGV[2]
local blobsKey = 'blobs:' .. args.prefix
if not isWithinQuota('storage', args.account, #blob, args.budgetBytes) then
  return runCommand('HEXISTS', blobsKey, args.name)
end
if runCommand('HSETNX', blobsKey, args.name, blob) == 0 then return 1 end
addQuotaUsage('storage', args.account, #blob)
local isFirstBlob = runCommand('HINCRBY', 'blobOwners:' .. args.prefix, args.account, #blob) == #blob
if isFirstBlob then runCommand('SADD', 'blobPrefixes', args.prefix) end
return 1

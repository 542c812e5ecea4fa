#!lua flags=allow-oom
-- Deletes every blob under `prefix`, and releases their accounts' quota usage.
-- Keys: blobs:PREFIX, blobOwners:PREFIX, blobPrefixes; addQuotaUsage
-- Arguments: prefix
-- Reply: nil
local accountsAndBytes = runCommand('HGETALL', 'blobOwners:' .. args.prefix)
for index = 1, #accountsAndBytes, 2 do
  addQuotaUsage('storage', accountsAndBytes[index], -accountsAndBytes[index + 1])
end
runCommand('SREM', 'blobPrefixes', args.prefix)
for _, keyType in ipairs({ 'blobs:', 'blobOwners:' }) do runCommand('UNLINK', keyType .. args.prefix) end

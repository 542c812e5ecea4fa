-- Returns the keys of a baseline's records (a hash) and of its page keys (a sorted set in lexicographic order).
local function getBaselineKeys(accountName, name)
  local id = #accountName .. ':' .. accountName .. ':' .. name
  return 'baseline:' .. id, 'baselineKeys:' .. id
end

-- Updates a baseline's summary in 'baselines:ACCOUNT', or deletes it if no record is left.
local function updateBaselineSummary(accountName, name, pageDelta, byteDelta)
  local summariesKey = 'baselines:' .. accountName
  local summary = cjson.decode(runCommand('HGET', summariesKey, name) or '{"pageCount":0,"byteCount":0}')
  summary.pageCount = summary.pageCount + pageDelta
  summary.byteCount = summary.byteCount + byteDelta
  summary.updatedAt = getNowMs()
  if summary.pageCount == 0 then return runCommand('HDEL', summariesKey, name) end
  runCommand('HSET', summariesKey, name, cjson.encode(summary))
end

-- Creates or replaces a record. Returns false, and changes nothing, if the growth would exceed the storage quota.
local function putBaselineRecord(accountName, name, key, bytes, budgetBytes)
  local recordsKey, indexKey = getBaselineKeys(accountName, name)
  local isNew = runCommand('HEXISTS', recordsKey, key) == 0
  local byteDelta = #bytes + (isNew and #key or -runCommand('HSTRLEN', recordsKey, key))
  if not isWithinQuota('storage', accountName, byteDelta, budgetBytes) then return false end
  addQuotaUsage('storage', accountName, byteDelta)
  runCommand('HSET', recordsKey, key, bytes)
  if isNew then runCommand('ZADD', indexKey, 0, key) end
  updateBaselineSummary(accountName, name, isNew and 1 or 0, byteDelta)
  return true
end

-- Deletes the records `keys`, and returns their number. Either all of them exist, or there is one key.
local function deleteBaselineRecords(accountName, name, keys)
  local recordsKey, indexKey = getBaselineKeys(accountName, name)
  if #keys == 0 or runCommand('ZREM', indexKey, unpack(keys)) == 0 then return 0 end
  local byteCount = 0
  for _, key in ipairs(keys) do byteCount = byteCount + #key + runCommand('HSTRLEN', recordsKey, key) end
  runCommand('HDEL', recordsKey, unpack(keys))
  addQuotaUsage('storage', accountName, -byteCount)
  updateBaselineSummary(accountName, name, -#keys, -byteCount)
  return #keys
end

-- The fairness rule. `computeAccountLimit` in quotas.ts describes it.
local function computeAccountLimit(availableAmount)
  if availableAmount <= 1 then return math.max(0, availableAmount) end
  return availableAmount - math.ceil(availableAmount / 16)
end

-- Returns whether an account with `usedCount` slots may take one of `freeCount` more. A store with a single account
-- keeps no headroom, because no other account could use it.
local function canTakeSlot(usedCount, freeCount)
  if freeCount <= 0 then return false end
  return usedCount < computeAccountLimit(usedCount + freeCount) or runCommand('ZCARD', 'accounts') <= 1
end

-- 'quota:NAME' has the bytes that each account uses, and their total under '*'.
local function openQuota(quotaName, accountName)
  local usage = openRecord('quota:' .. quotaName, { accountName, '*' })
  -- The record was opened for another account.
  if not usage[accountName] then usage[accountName] = readFields('quota:' .. quotaName, { accountName })[accountName] end
  return usage
end

-- Returns whether the account's usage can change by `byteDelta`. A decrease is always allowed.
local function isWithinQuota(quotaName, accountName, byteDelta, budgetBytes)
  if byteDelta <= 0 then return true end
  local usage = openQuota(quotaName, accountName)
  return usage[accountName] + byteDelta <= computeAccountLimit(budgetBytes - usage['*'] + usage[accountName])
end

local function addQuotaUsage(quotaName, accountName, byteDelta)
  if byteDelta == 0 then return end
  local usage = openQuota(quotaName, accountName)
  usage[accountName] = usage[accountName] + byteDelta
  usage['*'] = usage['*'] + byteDelta
end

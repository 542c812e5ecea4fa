#!lua flags=allow-oom
-- Leases the webhook with the earliest due time, among the accounts with fewer than `accountLimit` leases. Idempotent
-- for `token`.
-- Keys: webhook:ID, webhooks:ACCOUNT, webhookAccounts, webhookLeases:ACCOUNT, webhookClaim:TOKEN
-- Arguments: token, leaseMs, accountLimit
-- Reply: {id, account, data}, or the milliseconds until a webhook is due, or nil
local function buildClaimReply(webhookId)
  local webhook = readFields('webhook:' .. webhookId, {}, { 'account', 'data', 'token' })
  if webhook.token ~= args.token then return nil end
  return { webhookId, webhook.account, webhook.data }
end

local claimedWebhookId = runCommand('GET', 'webhookClaim:' .. args.token)
if claimedWebhookId then return buildClaimReply(claimedWebhookId) end

for index = 0, runCommand('ZCARD', 'webhookAccounts') - 1 do
  local accountName, dueAt = unpack(runCommand('ZRANGE', 'webhookAccounts', index, index, 'WITHSCORES'))
  if tonumber(dueAt) > getNowMs() then return dueAt - getNowMs() end
  local leasesKey = 'webhookLeases:' .. accountName
  if runCommand('ZCOUNT', leasesKey, getNowMs() + 1, '+inf') < args.accountLimit then
    local webhookId = getFirstMember('webhooks:' .. accountName)
    local expiresAt = getNowMs() + args.leaseMs
    runCommand('HSET', 'webhook:' .. webhookId, 'token', args.token, 'wanted', 0)
    runCommand('SET', 'webhookClaim:' .. args.token, webhookId, 'PX', args.leaseMs)
    runCommand('ZADD', leasesKey, expiresAt, webhookId)
    scheduleWebhook(accountName, webhookId, expiresAt)
    return buildClaimReply(webhookId)
  end
end

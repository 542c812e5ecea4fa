-- Sets a webhook's due time, or removes it from the queue if `dueAt` is nil. 'webhooks:ACCOUNT' orders an account's
-- webhooks by due time, and 'webhookAccounts' orders the accounts by their earliest due time. A leased webhook is due
-- when its lease expires.
local function scheduleWebhook(accountName, webhookId, dueAt)
  local queueKey = 'webhooks:' .. accountName
  if dueAt then
    runCommand('ZADD', queueKey, dueAt, webhookId)
  else
    runCommand('ZREM', queueKey, webhookId)
  end
  local earliestDueAt = runCommand('ZRANGE', queueKey, 0, 0, 'WITHSCORES')[2]
  if earliestDueAt then
    runCommand('ZADD', 'webhookAccounts', earliestDueAt, accountName)
  else
    runCommand('ZREM', 'webhookAccounts', accountName)
  end
end

#!lua flags=allow-oom
-- Ends a webhook's lease, unless another token has claimed it since. If it was enqueued during the lease (the field
-- 'wanted'), it is due now. Otherwise it is due after `delayMs`, or is deleted if `delayMs` is absent.
-- Keys: webhook:ID, webhookClaim:TOKEN, webhookLeases:ACCOUNT; scheduleWebhook
-- Arguments: webhookId, token, data, delayMs (optional)
-- Reply: nil
local webhookKey = 'webhook:' .. args.webhookId
local webhook = readFields(webhookKey, { 'wanted' }, { 'account', 'token' })
if webhook.token ~= args.token then return end
local delayMs = webhook.wanted == 1 and 0 or args.delayMs
if delayMs then
  runCommand('HDEL', webhookKey, 'token')
  runCommand('HSET', webhookKey, 'data', args.data)
else
  runCommand('DEL', webhookKey)
end
runCommand('DEL', 'webhookClaim:' .. args.token)
runCommand('ZREM', 'webhookLeases:' .. webhook.account, args.webhookId)
scheduleWebhook(webhook.account, args.webhookId, delayMs and getNowMs() + delayMs)
runCommand('PUBLISH', 'webhooks', '')

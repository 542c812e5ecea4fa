#!lua
-- Adds a webhook that is due now. An existing webhook retains its data. If it is leased, the field 'wanted' makes it
-- due when the lease is released.
-- Keys: webhook:ID; scheduleWebhook
-- Arguments: webhookId, account, data
-- Reply: nil
local webhookKey = 'webhook:' .. args.webhookId
runCommand('HSETNX', webhookKey, 'data', args.data)
runCommand('HSET', webhookKey, 'account', args.account, 'wanted', 1)
if runCommand('HEXISTS', webhookKey, 'token') == 0 then scheduleWebhook(args.account, args.webhookId, getNowMs()) end
runCommand('PUBLISH', 'webhooks', '')

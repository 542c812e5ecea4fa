#!lua flags=no-writes
-- Reads a consistent snapshot of an account's usage, including the part that its own hash accumulates.
-- Keys: account:NAME, usage:credits:NAME, usage:pages:NAME
-- Arguments: name
-- Reply: {credits, pages} by 'DAY KEY_ID', as JSON
local usage = {}

local function addUsage(usageField, unit, amount)
  usage[usageField] = usage[usageField] or { credits = 0, pages = 0 }
  usage[usageField][unit] = usage[usageField][unit] + amount
end

for _, unit in ipairs({ 'credits', 'pages' }) do
  local fieldsAndAmounts = runCommand('HGETALL', 'usage:' .. unit .. ':' .. args.name)
  for index = 1, #fieldsAndAmounts, 2 do addUsage(fieldsAndAmounts[index], unit, fieldsAndAmounts[index + 1]) end
end
local account = openAccount(args.name)
if account.usageField then
  addUsage(account.usageField, 'credits', account.usageCredits)
  addUsage(account.usageField, 'pages', account.usagePages)
end
return cjson.encode(usage)

#!lua flags=allow-oom
-- Extends task and render leases to `leaseMs` from now.
-- Keys: leases, renderLeases
-- Arguments: tokens, leaseMs
-- Reply: the tokens that have no lease
local lostTokens = {}
for _, token in ipairs(args.tokens) do
  if runCommand('ZSCORE', 'leases', token) then
    runCommand('ZADD', 'leases', getNowMs() + args.leaseMs, token)
  elseif runCommand('ZSCORE', 'renderLeases', token) then
    runCommand('ZADD', 'renderLeases', getNowMs() + args.leaseMs, token)
  else
    lostTokens[#lostTokens + 1] = token
  end
end
return lostTokens

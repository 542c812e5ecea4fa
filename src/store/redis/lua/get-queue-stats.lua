#!lua flags=no-writes
-- Reads a consistent snapshot of the queue sizes and ages.
-- Keys: leases, active, job:JOB, renderLeases, renderAccounts, renderQueue:ACCOUNT
-- Arguments: none
-- Reply: a `QueueStats` object as JSON
local stats = { tasks = runCommand('ZCARD', 'leases'), pagesWaiting = 0, rendersWaiting = 0, oldestRenderWaitMs = 0 }
for _, jobId in ipairs(runCommand('ZRANGE', 'active', 0, -1)) do
  stats.pagesWaiting = stats.pagesWaiting + (runCommand('HGET', 'job:' .. jobId, 'waiting') or 0)
end
local oldestJobCreatedAt = runCommand('ZRANGE', 'active', 0, 0, 'WITHSCORES')[2] or getNowMs()
stats.oldestJobMs = getNowMs() - oldestJobCreatedAt

for _, accountName in ipairs(runCommand('ZRANGE', 'renderAccounts', 0, -1)) do
  local queueKey = 'renderQueue:' .. accountName
  stats.rendersWaiting = stats.rendersWaiting + runCommand('ZCARD', queueKey)
  for _, offset in ipairs({ 0, jobRenderOffset }) do
    local oldestScore = runCommand('ZRANGE', queueKey, offset, '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')[2]
    if oldestScore then
      local queuedAt = math.floor(oldestScore % jobRenderOffset / 1000)
      stats.oldestRenderWaitMs = math.max(stats.oldestRenderWaitMs, getNowMs() - queuedAt)
    end
  end
end
stats.rendersRunning = runCommand('ZCARD', 'renderLeases')
return cjson.encode(stats)

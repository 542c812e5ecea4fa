#!lua flags=allow-oom
-- Ends up to 100 expired task leases and 100 expired render leases, without a charge. Job pages and renders return to
-- their queues with their stalled count incremented.
-- Keys: leases, renderLeases, task:TOKEN; releaseTask, requeuePage, releaseRender
-- Arguments: none
-- Reply: the number of leases that it ended
local expiredTaskTokens = listDueMembers('leases')
for _, token in ipairs(expiredTaskTokens) do
  local task = readTask(token)
  releaseTask(task, 'lost')
  if task.job then
    local page = decodePage(task.page)
    page.stalledCount = page.stalledCount + 1
    requeuePage(task.job, page, 0)
  else
    activateAccount(task.account)
  end
end

local expiredRenderTokens = listDueMembers('renderLeases')
for _, token in ipairs(expiredRenderTokens) do releaseRender(token, true) end
return #expiredTaskTokens + #expiredRenderTokens

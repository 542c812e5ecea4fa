#!lua flags=allow-oom
-- Returns a job page to its queue, and releases its slots and its reservation. Ignores a single read or an ended task.
-- Keys: task:TOKEN; releaseTask, requeuePage
-- Arguments: token, delayMs, reservedCredits, data, and optionally host, pauseHostMs, pauseJobMs
-- Reply: nil
local task = readTask(args.token)
if not task or not task.job then return end
releaseTask(task, 'lost', args.pauseHostMs, args.pauseJobMs)
local page = decodePage(task.page)
page.reservedCredits = args.reservedCredits
page.host = args.host or page.host
page.data = args.data
requeuePage(task.job, page, args.delayMs)

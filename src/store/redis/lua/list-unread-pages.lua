#!lua flags=no-writes
-- Reads up to 1,000 unread pages of a failed or cancelled job.
-- Keys: job:JOB, pages:JOB
-- Arguments: jobId, startIndex
-- Reply: the data of each page
if isOpenOrRunning(openJob(args.jobId)) then return {} end
local pages = runCommand('ZRANGE', 'pages:' .. args.jobId, args.startIndex, args.startIndex + 999)
for index, encodedPage in ipairs(pages) do pages[index] = decodePage(encodedPage).data end
return pages

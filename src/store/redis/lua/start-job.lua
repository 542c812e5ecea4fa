#!lua flags=allow-oom
-- Moves an open job to 'running', or to 'completed' if it has no pages. Ignores a job with any other status.
-- Keys: job:JOB; markJobRunning, completeOrActivateJob
-- Arguments: jobId
-- Reply: nil
if openJob(args.jobId).status ~= 'open' then return end
markJobRunning(args.jobId)
completeOrActivateJob(args.jobId)

#!lua flags=allow-oom
-- Ends a job and its running tasks without a charge, and retains its results.
-- Keys: job:JOB; endJob
-- Arguments: jobId, status, reason (optional)
-- Reply: 1, or 0 if the job had already ended
if not isOpenOrRunning(openJob(args.jobId)) then return 0 end
endJob(args.jobId, args.status, args.reason)
return 1

#!lua flags=allow-oom
-- Assigns all `keys` to the page `ownerKey`, or none of them.
-- Keys: job:JOB, seen:JOB
-- Arguments: jobId, ownerKey, keys
-- Reply: 1, or 0 if another page owns one of the keys or the job has ended
if not isOpenOrRunning(openJob(args.jobId)) then return 0 end
local seenKey = 'seen:' .. args.jobId
local ownerValue = 'o' .. args.ownerKey
for _, key in ipairs(args.keys) do
  local seenValue = runCommand('HGET', seenKey, key)
  if seenValue and seenValue:sub(1, 1) == 'o' and seenValue ~= ownerValue then return 0 end
end
for _, key in ipairs(args.keys) do runCommand('HSET', seenKey, key, ownerValue) end
return 1

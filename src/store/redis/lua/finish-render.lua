#!lua flags=allow-oom
-- Ends a render's lease and stores its response for the task. Changes nothing if `token` has no lease.
-- Keys: rendering, render:TASK; dequeueRender
-- Arguments: token; the response in ARGV[2]
-- Reply: nil
local taskToken = runCommand('HGET', 'rendering', args.token)
if not taskToken then return end
dequeueRender(taskToken)
runCommand('HSET', 'render:' .. taskToken, 'state', 'done', 'message', ARGV[2])
runCommand('PUBLISH', 'reply:' .. taskToken, '')

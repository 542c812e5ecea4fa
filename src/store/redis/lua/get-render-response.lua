#!lua flags=no-writes
-- Reads the state of a task's render, and its response if it is done.
-- Keys: render:TASK
-- Arguments: taskToken
-- Reply: {'waiting'}, {'running'}, {'lost'} or {'done', response}
local renderKey = 'render:' .. args.taskToken
local state = runCommand('HGET', renderKey, 'state') or 'lost'
if state ~= 'done' then return { state } end
return { state, runCommand('HGET', renderKey, 'message') }

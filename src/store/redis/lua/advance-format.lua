#!lua flags=allow-oom
-- Increments the stored format if it is still `sourceFormat`, so that concurrent migrations advance it only once.
-- Keys: format
-- Arguments: sourceFormat
-- Reply: the stored format after the call
local storedFormat = tonumber(runCommand('GET', 'format'))
if storedFormat ~= args.sourceFormat then return storedFormat end
return runCommand('INCR', 'format')

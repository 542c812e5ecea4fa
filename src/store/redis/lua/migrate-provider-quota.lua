#!lua flags=allow-oom
-- Migration to format 2: adds one batch of provider quota units to their counters. Format 1 stored each unit as an empty
-- job with the id HASH.DAY.INDEX. The job id is the increment's token, which makes this idempotent. The jobs expire.
-- Keys: format, expiry, job:JOB, counter:KEY
-- Arguments: sourceFormat, cursor
-- Reply: the next cursor, or '0' after the last batch
if tonumber(runCommand('GET', 'format')) ~= args.sourceFormat then return '0' end

local nextCursor, membersAndScores = unpack(runCommand('ZSCAN', 'expiry', args.cursor, 'COUNT', 500))
for index = 1, #membersAndScores, 2 do
  local jobId = membersAndScores[index]
  local expiresAt = tonumber(membersAndScores[index + 1])
  local day = jobId:match('^%x+%.(%d+)%.%d+$')
  if day and expiresAt > getNowMs() then
    local counterKey = 'counter:provider-quota:' .. day .. ':' .. runCommand('HGET', 'job:' .. jobId, 'account')
    if runCommand('HSETNX', counterKey, 'token:' .. jobId, 1) == 1 then
      runCommand('HINCRBY', counterKey, 'value', 1)
      runCommand('PEXPIREAT', counterKey, expiresAt, 'NX')
    end
  end
end
return nextCursor

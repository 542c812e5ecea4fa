#!lua flags=no-writes
-- Checks the ACL of the connection's user.
-- Keys: none
-- Arguments: commands, each a list of a name and its arguments
-- Reply: the names of the commands that the user may not run with those arguments
local deniedNames = {}
for _, command in ipairs(args.commands) do
  if not redis.acl_check_cmd(unpack(command)) then deniedNames[#deniedNames + 1] = command[1] end
end
return deniedNames

#!lua flags=no-writes
-- Lists jobs whose retention time has passed.
-- Keys: expiry
-- Arguments: none
-- Reply: up to 100 job ids
return listDueMembers('expiry')

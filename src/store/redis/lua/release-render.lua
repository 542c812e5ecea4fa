#!lua flags=allow-oom
-- Ends a render's lease and requeues it if `token` has one. `isStalled` increments its stalled count.
-- Keys: releaseRender
-- Arguments: token, isStalled
-- Reply: nil
releaseRender(args.token, args.isStalled)

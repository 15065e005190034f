-- Finds an order in the queue.
-- KEYS: queue, pending
-- ARGV: the order's id
-- Returns a list of its entry, or an empty list.
local entry = redis.call('HGET', KEYS[2], ARGV[1])
return entry and redis.call('XRANGE', KEYS[1], entry, entry) or {}

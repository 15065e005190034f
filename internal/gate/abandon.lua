-- Takes an order off the queue and drops its gate, which is rebuilt without it.
-- KEYS: queue, pending, gate
-- ARGV: the order's id
-- Returns 1.
local entry = redis.call('HGET', KEYS[2], ARGV[1])
if entry then
  redis.call('XDEL', KEYS[1], entry)
  redis.call('HDEL', KEYS[2], ARGV[1])
end
redis.call('UNLINK', KEYS[3])
return 1

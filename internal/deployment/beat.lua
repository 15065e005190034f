-- Raises the copy of the beat. Nodes write it in no fixed order, and it must never fall.
-- KEYS: beat
-- ARGV: the beat that SQL has committed
-- Returns 1.
if (tonumber(redis.call('GET', KEYS[1]) or '0') or 0) < tonumber(ARGV[1]) then
  redis.call('SET', KEYS[1], ARGV[1])
end
return 1

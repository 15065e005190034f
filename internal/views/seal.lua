-- Ends the batch that SQL has taken, and gives the next one. Counts are set aside under an
-- id, and stay there until a node says that SQL has them, so a flush can be cut off or repeated.
-- KEYS: counts, batch (the same hash, with the batch's id under the empty name)
-- ARGV: the id of the batch that SQL has taken, or ''; an id for a new batch, or '' to make none
-- Returns the batch's fields, or an empty list.
if redis.call('HGET', KEYS[2], '') == ARGV[1] then
  redis.call('UNLINK', KEYS[2])
end
if ARGV[2] == '' then
  return {}
end
if redis.call('EXISTS', KEYS[2]) == 0 and redis.call('EXISTS', KEYS[1]) == 1 then
  redis.call('RENAME', KEYS[1], KEYS[2])
  redis.call('HSET', KEYS[2], '', ARGV[2])
end
return redis.call('HGETALL', KEYS[2])

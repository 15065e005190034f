-- Marks the missing documents as being loaded by the caller. The mark has version 0, so any document replaces it.
-- KEYS: the documents' keys
-- ARGV: the caller's mark, its time to live (ms)
-- Returns how many of them other nodes are loading.
local others = 0
for i, value in ipairs(redis.call('MGET', unpack(KEYS))) do
  if not value then
    redis.call('SET', KEYS[i], ARGV[1], 'PX', ARGV[2])
  elseif value ~= ARGV[1] and string.sub(value, 1, 8) == '0 lease ' then
    others = others + 1
  end
end
return others

-- Stores documents, but never over a later version: a slow reader cannot bring back an old value.
-- KEYS: the documents' keys
-- ARGV: for each key its value, 'version document' or 'version absent', and its time to live (ms)
-- Returns 1.
local stored = redis.call('MGET', unpack(KEYS))
for i, key in ipairs(KEYS) do
  local value = ARGV[2 * i - 1]
  local version = stored[i] and string.match(stored[i], '^(%d+) ')
  if not version or tonumber(version) <= tonumber(string.match(value, '^(%d+) ')) then
    redis.call('SET', key, value, 'PX', ARGV[2 * i])
  end
end
return 1

-- Runs a waiting room: lets buyers join, admits as many as the time since the last call allows, and says where buyers stand.
-- The room's own record of that time makes the rate the same however many nodes call.
-- KEYS: room (hash: at, credit, arrivals), waiting (sorted by place), admitted (sorted by the end of the admission)
-- ARGV: now (ms), opens (ms), admitted each second, length of an admission (ms), halted ('1' or '0'), the keys' time to live (s);
--       then for each buyer: id, and their lot if they are joining or else ''
-- Returns for each buyer the number ahead of them; -1 if they are admitted, and -2 if they have no place.
local room, waiting, admitted = KEYS[1], KEYS[2], KEYS[3]
local now, opens, rate, lasts = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local state = redis.call('HMGET', room, 'at', 'credit', 'arrivals')
local at, credit, arrivals = tonumber(state[1] or '0'), tonumber(state[2] or '0'), tonumber(state[3] or '0')

redis.call('ZREMRANGEBYSCORE', admitted, '-inf', ARGV[1])
for i = 7, #ARGV, 2 do
  if ARGV[i + 1] ~= '' and not redis.call('ZSCORE', admitted, ARGV[i]) then
    -- Lots are below zero and arrivals above, so those who came before the opening go first.
    arrivals = arrivals + 1
    redis.call('ZADD', waiting, 'NX', now < opens and ARGV[i + 1] or arrivals, ARGV[i])
  end
end

if now >= opens and now > at then
  -- Credit is in thousandths of a buyer. Its cap keeps a halt, or an empty queue, from being made up for in a burst.
  credit = ARGV[5] == '1' and 0 or math.min(credit + (now - math.max(at, opens)) * rate, 1000 + 250 * rate)
  at = now
end
local ends = string.format('%.0f', now + lasts)
while now >= opens and ARGV[5] ~= '1' and credit >= 1000 do
  -- In steps, because unpack takes only a few thousand values.
  local first, entries = redis.call('ZPOPMIN', waiting, math.min(math.floor(credit / 1000), 500)), {}
  if #first == 0 then
    break
  end
  for i = 1, #first, 2 do
    entries[i], entries[i + 1] = ends, first[i]
  end
  redis.call('ZADD', admitted, unpack(entries))
  credit = credit - 1000 * (#first / 2)
end

redis.call('HSET', room, 'at', string.format('%.0f', at), 'credit', credit, 'arrivals', arrivals)
for _, key in ipairs(KEYS) do
  redis.call('EXPIRE', key, ARGV[6])
end

local places = {}
for i = 7, #ARGV, 2 do
  places[#places + 1] = redis.call('ZRANK', waiting, ARGV[i]) or (redis.call('ZSCORE', admitted, ARGV[i]) and -1 or -2)
end
return places

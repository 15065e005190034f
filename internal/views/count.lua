-- Adds views to a partition's counts.
-- KEYS: counts
-- ARGV: pairs of a SKU id and a number
-- Returns 1.
for i = 1, #ARGV, 2 do
  redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[i + 1])
end
return 1

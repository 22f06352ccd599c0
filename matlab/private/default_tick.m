function tick = default_tick(rows)
%DEFAULT_TICK The distance that gives a curve about 15 points.

    tick = max(1, round(rows / 15));
end

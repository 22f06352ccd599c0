1 2 'tag|house:2 price:.23 sqft:.25 2006 |owner name=ann
-1 0.5 0.1 second| a a b:3
3 | 1:0.5 7

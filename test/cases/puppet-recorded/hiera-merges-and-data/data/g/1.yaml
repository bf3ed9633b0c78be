list: g1

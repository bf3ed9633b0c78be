deep: {a: [1, '--2', 1], b: {x: 1}, n: ~, k: '--', l: [{p: 1}], f: false, new: [3, 3]}
list: [b, [c]]
one: x
m::a: site
m::nul: ~
m::merged: {site: 1}
re_a: [1]
nul: ~

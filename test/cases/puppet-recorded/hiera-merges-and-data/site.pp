function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  lookup(deep, Hash, deep)
})
show('02', with() || {
  lookup(deep, Hash, {strategy => deep, knockout_prefix => '--', merge_hash_arrays => true})
})
show('03', with() || {
  lookup(deep, Hash, hash)
})
show('04', with() || {
  $services = [web, db] lookup(list, Array, unique)
})
show('05', with() || {
  lookup(one, Any, unique)
})
show('06', with() || {
  lookup(dup, Any, hash)
})
show('07', with() || {
  lookup(nul, Any, first, 3)
})
show('08', with() || {
  lookup(nul, Any, unique)
})
show('09', with() || {
  lookup(nul, Any, deep)
})
show('10', with() || {
  lookup(scalars)
})
show('11', with() || {
  [lookup(child), lookup(child2), lookup(dup), lookup(keys), lookup(block), lookup(fold)]
})
show('12', with() || {
  lookup(interp)
})
show('13', with() || {
  lookup(arr)
})
show('14', with() || {
  [lookup(ali), lookup(alimissing)]
})
show('15', with() || {
  [lookup('"a.b"'),
    lookup('list.0'),
    lookup('deep.b.y', Any, first, none),
    lookup('deep.b.y', Any, deep),
    lookup([nope, one]),
    lookup(one, {override => {one => 1}}),
    lookup(nope, {default_values_hash => {nope => 2}}),
    lookup(nope, undef, undef, undef)]
})
show('16', with() || {
  [hiera(one), hiera(nope, 1), hiera_array(re_a), hiera_hash(base), hiera(re_a)]
})
show('17', with() || {
  include m [$m::a, $m::b, $m::d, $m::merged, $m::u, $m::nul, $m::e]
})
show('18', with() || {
  [lookup(re_a), lookup(secret).unwrap, lookup(secret) =~ Sensitive, lookup(num), lookup(j), lookup(commas)]
})

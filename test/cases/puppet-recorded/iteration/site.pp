function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  [[1,2,3].map |$i,$v| { $i * $v },
    {a=>1}.map |$p| { $p },
    {a=>1}.map |$k,$v| { $k },
    'ab'.map |$c| { $c },
    3.map |$x| { $x },
    Integer[2,4].map |$x| { $x },
    Enum[b,a].map |$x| { $x }]
})
show('02', with() || {
  [[1,2,3].filter |$x| { $x > 1 },
    {a=>1,b=>2}.filter |$k,$v| { $v > 1 },
    {a=>1}.filter |$p| { $p[1] == 1 },
    [1,2].filter |$x| { 'x' },
    [1,2].each |$x| { },
    [1,2,3].reduce |$a,$b| { $a + $b },
    [].reduce |$a,$b| { 1 },
    {a=>1}.reduce([]) |$m,$p| { $m + $p }]
})
show('03', with() || {
  [[1,2,3].map |$x| { if $x == 2 { next(9) } $x },
    [1,2,3].map |$x| { if $x == 3 { break() } $x },
    [1,2,3].reduce |$a,$x| { if $x == 3 { break() } $a + $x }]
})
show('04', with() || {
  [[1,2,3].slice(2),
    {a=>1,b=>2}.slice(1),
    [1,2,3].slice(2) |$a,$b| { },
    [1,2,3].reverse_each.map |$x| { $x },
    Integer[1,9].step(4).map |$x| { $x },
    [1,2].any |$x| { $x > 1 },
    [].all |$x| { false },
    [1,2,3].group_by |$x| { $x % 2 },
    [1,2,3].partition |$x| { $x > 1 },
    {a=>1}.partition |$k,$v| { true }]
})
show('05', with() || {
  [1].map |$a, $b = 5| { [$a,$b] }
})
show('06', with() || {
  [1].map |*$a| { $a }
})
show('07', with() || {
  [with(1,2) |$a,$b=3,*$c| { [$a,$b,$c] },
    undef.then |$x| { 1 },
    1.then |$x| { $x + 1 },
    undef.lest || { 2 },
    false.lest || { 2 },
    call('upcase','a')]
})
show('08', with() || {
  [[1,[2,{a=>3}]].tree_each.map |$e| { $e },
    [1,[2]].tree_each({include_containers=>false}).map |$e| { $e },
    [[1],2].tree_each({order=>breadth_first,include_root=>false}).map |$e| { $e }]
})

function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  [unique([a,'A',a,1,1.0]),
    unique('abca'),
    unique({a=>1,b=>1,c=>2}),
    [a,'A'].unique |$x| { $x.downcase },
    sort([b,'A',a]),
    sort('cba'),
    [1,2,3].sort |$a,$b| { compare($b,$a) },
    flatten(1,[2,[3]],undef),
    keys({a=>1}),
    values({a=>1}),
    join([1,[2.0,undef],{a=>b}],'-'),
    join([a,b])]
})
show('02', with() || {
  [empty(''),
    empty([]),
    empty({}),
    empty(undef),
    empty(0),
    empty('a'),
    length('é'),
    size({a=>1}),
    index([a,b],b),
    index([a],'A'),
    index('hello','l'),
    index('hello',/o/),
    index({a=>1},1),
    [1,2].index |$x| { $x > 1 },
    {a=>1,b=>2}.index |$v| { $v == 2 }]
})
show('03', with() || {
  [min(1,2.5),
    max('10','9'),
    max([1,5]),
    min(a,'B'),
    max(1,'2'),
    compare(a,'B'),
    compare(a,'B',false),
    compare(2,1),
    abs(-1.5),
    abs('-3'),
    round(1),
    floor(-1.5),
    ceiling('1.2'),
    max(a,bb) |$a,$b| { compare($b.length,$a.length) }]
})

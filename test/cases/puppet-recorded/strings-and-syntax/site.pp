function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  $x = 'v' $l = [[1]] "${x}${ x }$x$${x}\$x ${l[0][0]} ${l.length} ${'a'} ${x.upcase} $x::y ${::kernel} ${{a=>1}[a]} ${if true { 1 }}"
})
show('02', with() || {
  $type = 1 $_a = 2 "${type} ${_a} $_a"
})
show('03', with() || {
  "a\
b"
})
show('04', with() || {
  "\u00e9 \u{41} \uZZ \' \a"
})
show('05', with() || {
  'a\
b\\c\d'
})
show('06', with() || {
  $x=1 @("A"/L)
  a \
  b ${x}\n
    c
 d
  |- A
})
show('07', with() || {
  @("A B"/)
 \$x \s\u0041
 -A B
})
show('08', with() || {
  [@(A), 'x', # c
a
A
 'y']
})
show('09', with() || {
  @(A)
A
})
show('10', with() || {
  /* a */ 1 /* b */ + # c
 2
})
show('11', with() || {
  $a = 6 $a /2/ 1
})
show('12', with() || {
  [a-b, a::b, a_b, _a, ::a]
})
show('13', with() || {
  {type => 1, if_ => 2, default => 3, 'x' => 4,}
})
show('14', with() || {
  [a => 1, b => 2]
})
show('15', with() || {
  upcase(a => b)
})
show('16', with() || {
  [*[1,2], *undef, *3, *{a=>1}]
})
show('17', with() || {
  unless false { 1 } else { 2 }
})
